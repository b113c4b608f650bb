"""Training time of each classifier against its usual alternative, on one core, on Berlin features.

python -m benchmarks.classifiers [CORPUS]
"""

import sys
import warnings

import numpy as np
from hmmlearn.hmm import GMMHMM
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.measuring import measure_seconds
from listening_app.workflows.corpora import open_corpus
from ser_engine.classifiers import NearestNeighbours, OneVersusAllSvm, SvmTree, markov
from ser_engine.evaluation.training import compute_features
from ser_engine.systems import SYSTEMS

ITERATIONS = 15


def benchmark_hmm(sequences, states, mixtures):
    """Time both from the same initial model, for the same iterations, without hmmlearn's k-means."""
    initial_model = markov.initialise_hmm(sequences, states, mixtures, seed=0)
    reference = GMMHMM(states, mixtures, n_iter=ITERATIONS, tol=-np.inf, init_params="", params="tmcw")
    reference.startprob_ = np.eye(states)[0]
    reference.transmat_ = np.array(
        [[initial_model.self_transition, 1 - initial_model.self_transition], [0, 1]]
    )[:states, :states]
    reference.weights_, reference.means_, reference.covars_ = (array.copy() for array in initial_model[:3])
    reference._init = lambda *_: (reference._init_covar_priors(), reference._fix_priors_shape())
    reference.n_features = initial_model.means.shape[2]
    frames, lengths = np.concatenate(sequences, dtype=float), [len(sequence) for sequence in sequences]
    return (
        f"HMM, {states} × {mixtures} mixtures / hmmlearn",
        measure_seconds(lambda: markov.train_hmm(sequences, states, mixtures, ITERATIONS, 0), best_of=10),
        measure_seconds(lambda: reference.fit(frames, lengths)),
    )


def benchmark_svm_tree(X, y):
    c_values = 2.0 ** np.arange(-14, 11, 4)
    tree = SvmTree(c_values).fit(X, y)
    labels = np.searchsorted(tree.classes_, y)

    def search_each_node():
        for sides in tree.sides_[:, labels]:
            GridSearchCV(SVC(kernel="linear"), {"C": c_values}, cv=3).fit(
                scale(X)[sides != 0], sides[sides != 0]
            )

    return (
        "Tree over 7 C / an SVC search per node",
        measure_seconds(lambda: tree.fit(X, y), best_of=3),
        measure_seconds(search_each_node),
    )


def benchmark_mfcc_classifiers(X, y):
    svm, knn = OneVersusAllSvm(), NearestNeighbours()
    seconds = measure_seconds(lambda: svm.fit(X, y), best_of=3)
    liblinear = GridSearchCV(LinearSVC(), {"C": svm.C}, cv=3)
    libsvm = GridSearchCV(OneVsRestClassifier(SVC(kernel="precomputed")), {"estimator__C": svm.C}, cv=3)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": knn.k}, cv=3)
    yield "One-versus-all / LinearSVC", seconds, measure_seconds(lambda: liblinear.fit(X, y))
    yield "One-versus-all / SVC on one kernel", seconds, measure_seconds(lambda: libsvm.fit(X @ X.T, y))
    yield (
        "k-NN / GridSearchCV",
        measure_seconds(lambda: knn.fit(X, y), best_of=10),
        measure_seconds(lambda: search.fit(X, y), best_of=3),
    )


def main(source="../shared/emodb"):
    clips = open_corpus(source).clips
    y = clips["emotion"].to_numpy(dtype=str)
    auditory, mfcc, frames = (
        compute_features(SYSTEMS[name], clips, jobs=-1) for name in ("auditory-bdt", "mfcc-ova", "hmm")
    )
    sequences = frames[np.flatnonzero(y == y[0])]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rows = [
            benchmark_hmm(sequences, 1, 64),
            benchmark_hmm(sequences, 2, 16),
            benchmark_svm_tree(auditory[:], y),
        ]
        rows += benchmark_mfcc_classifiers(minmax_scale(mfcc[:], (-1, 1)), y)
    print(f"{'CPU seconds':42}{'earbench':>8}{'other':>8}{'ratio':>8}")
    for name, seconds, reference_seconds in rows:
        print(f"{name:42}{seconds:8.3f}{reference_seconds:8.2f}{reference_seconds / seconds:8.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
