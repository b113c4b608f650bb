from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from ser_engine.classifiers import (
    ForwardSelection,
    HmmClassifier,
    NearestNeighbours,
    OneVersusAllSvm,
    SvmTree,
)


@parametrize_with_checks(
    [
        SvmTree(probability=True),
        OneVersusAllSvm(probability=True),
        NearestNeighbours(probability=True),
        HmmClassifier(mixtures=2, iterations=3),
        HmmClassifier(2, 2, iterations=3, background=True, probability=True),
        ForwardSelection(GaussianNB(), cv=2),
    ]
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Otherwise the array API check is skipped.
    check(estimator)
