"""The logistic mixed model of listeners' correct and incorrect responses."""

from analysis.statistics.mixed_model.estimation import (
    FitStatus,
    MixedModel,
    estimate_mixed_model,
    fit_mixed_model,
)

__all__ = ["FitStatus", "MixedModel", "estimate_mixed_model", "fit_mixed_model"]
