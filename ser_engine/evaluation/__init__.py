"""Cross-validation of systems: protocols, folds, training and provenance."""

from ser_engine.evaluation.folds import make_folds
from ser_engine.evaluation.results import Evaluation
from ser_engine.evaluation.runner import DEFAULT_PROTOCOL, evaluate

__all__ = ["DEFAULT_PROTOCOL", "Evaluation", "evaluate", "make_folds"]
