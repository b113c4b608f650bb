"""Each system's accuracy on the Berlin corpus, and its target.

    python -m benchmarks.accuracy [CORPUS] [SYSTEM...]

Exits with status 1 if a target is missed.
"""

import sys
from dataclasses import replace

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from listening_app.workflows.corpora import open_corpus
from ser_engine.evaluation import evaluate

# (protocol, normalised per speaker): {system: percentage}
TARGETS = {
    ("speaker-out", False): {
        "auditory-bdt": 70, "mfcc-ova": 54, "mfcc-knn": 47, "hmm": 68, "hmm-background": 65, "whisper": 92,
    },
    ("sample-out", False): {"auditory-bdt": 82.9},
    ("speaker-dependent", False): {"auditory-bdt": 76.3},
    ("holdout", False): {"mfcc-ova": 60, "mfcc-knn": 58},
    ("kfold", True): {"hmm": 80},
}  # fmt: skip


def measure_shuffled_whisper_uar(corpus):
    """Return whisper's UAR on shuffled labels, and the 99th percentile of its permutation distribution."""
    rng = np.random.default_rng(0)
    shuffled = corpus.clips.assign(emotion=rng.permutation(corpus.clips["emotion"]))
    [result] = evaluate(replace(corpus, clips=shuffled), ["whisper"])
    truth, response = (result.judgements[column].to_numpy(dtype=str) for column in ("truth", "response"))
    chance = [balanced_accuracy_score(rng.permutation(truth), response) for _ in range(1000)]
    return 100 * balanced_accuracy_score(truth, response), 100 * np.quantile(chance, 0.99)


def main(source="../shared/emodb", *system_names):
    corpus = open_corpus(source)
    rows = []
    for (protocol, normalised), targets in TARGETS.items():
        systems = [system for system in targets if system in system_names or not system_names]
        for result in evaluate(corpus, systems, protocol=protocol, normalise_speakers=normalised):
            percent, target = 100 * result.accuracy, targets[result.provenance["system"]]
            rows.append((result.rater, percent, f"at least {target}", percent >= target))
    if "whisper" in system_names or not system_names:
        uar, upper_bound = measure_shuffled_whisper_uar(corpus)
        rows.append(
            ("whisper, UAR on shuffled labels", uar, f"at most {upper_bound:.1f}", uar <= upper_bound)
        )
    for name, percent, target, is_met in rows:
        print(f"{name:36}{percent:6.1f}%   {target:16}{'met' if is_met else 'MISSED'}")
    return not all(is_met for *_, is_met in rows)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
