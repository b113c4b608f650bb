from .errors import TableError
from .judgements import Judgements, read_judgements
from .report import write_report
from .simulation import Design, Population, interval_widths, make_design, simulate
from .simulation.pilot import estimate_population
from .simulation.power import estimate_power
from .simulation.preregistration import describe_power
from .simulation.sampling import Effects, simulate_design
from .statistics.agreement import listeners_with_systems, pairs
from .statistics.breakdowns import per_clip, per_speaker
from .statistics.comparison import compare, listener_accuracy, listener_agreement
from .statistics.conditions import per_condition, recognition_rates
from .statistics.consensus import agreement_with_panel, panel, reliability
from .statistics.corpus import corpus_validation
from .statistics.groups import per_group
from .statistics.guessing import against_guessing
from .statistics.level_contrasts import contrasts, group_contrasts
from .statistics.likeness import disagreements, likeness
from .statistics.mixed_model import estimate_mixed_model, fit_mixed_model
from .statistics.probabilities import calibration
from .statistics.psychometric import psychometric
from .statistics.recognition import accuracy, confusion, confusion_matrix, per_emotion
from .statistics.retest import retest_agreement
from .statistics.system_comparisons import group_likeness, system_contrasts
from .statistics.trial_measures import accuracy_by_confidence, mean_ratings, response_times

__all__ = [
    "Design",
    "Effects",
    "Judgements",
    "Population",
    "TableError",
    "accuracy",
    "accuracy_by_confidence",
    "against_guessing",
    "agreement_with_panel",
    "calibration",
    "compare",
    "confusion",
    "confusion_matrix",
    "contrasts",
    "corpus_validation",
    "describe_power",
    "disagreements",
    "estimate_mixed_model",
    "estimate_population",
    "estimate_power",
    "fit_mixed_model",
    "group_contrasts",
    "group_likeness",
    "interval_widths",
    "likeness",
    "listener_accuracy",
    "listener_agreement",
    "listeners_with_systems",
    "make_design",
    "mean_ratings",
    "pairs",
    "panel",
    "per_clip",
    "per_condition",
    "per_emotion",
    "per_group",
    "per_speaker",
    "psychometric",
    "read_judgements",
    "recognition_rates",
    "reliability",
    "response_times",
    "retest_agreement",
    "simulate",
    "simulate_design",
    "system_contrasts",
    "write_report",
]
