"""The built-in systems' classifiers, as scikit-learn estimators.

A hyperparameter such as `C` takes one value, or several candidates to select from by the inner folds `cv`.
All fitted attributes are plain arrays or numbers, so a model file needs no pickle.
"""

from ser_engine.classifiers.forward_selection import ForwardSelection
from ser_engine.classifiers.hmm import HmmClassifier
from ser_engine.classifiers.neighbours import NearestNeighbours
from ser_engine.classifiers.one_versus_all import OneVersusAllSvm
from ser_engine.classifiers.svm_tree import SvmTree
from ser_engine.classifiers.vote_regression import VoteRegression

__all__ = [
    "ForwardSelection",
    "HmmClassifier",
    "NearestNeighbours",
    "OneVersusAllSvm",
    "SvmTree",
    "VoteRegression",
]
