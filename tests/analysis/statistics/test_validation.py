"""Invalid parameters of public functions."""

import pytest

import analysis
from tests.analysis.tables import make_judgements

FRAME = make_judgements("aabb", ann="aabb", system="abab")


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (analysis.accuracy, {"judgements": FRAME, "seed": -1}, "seed must be an integer.*got -1"),
        (analysis.pairs, {"judgements": FRAME, "seed": 0.5}, "seed must be an integer.*got 0.5"),
        (analysis.compare, {"judgements": FRAME, "resamples": 0}, r"resamples must be.*\[1, inf\]; got 0"),
        (
            analysis.confusion_matrix,
            {"judgements": FRAME, "raters": ["ann", "bob"]},
            "raters must.*got 'bob'",
        ),
        (
            analysis.listener_accuracy,
            {"judgements": FRAME, "groups": {"a": ["bob"]}},
            "groups must.*got 'bob'",
        ),
        (analysis.simulate, {"listeners": -1}, "listeners must be"),
        (analysis.simulate, {"listeners": 1, "clips_each": 71}, r"clips_each must be.*\[1, 70\]; got 71"),
        (analysis.interval_widths, {"listeners": 0}, "listeners must be"),
        (analysis.Population, {"listener_accuracy": 70}, "listener_accuracy must be a number.*got 70"),
        (analysis.Population, {"clip_spread": float("nan")}, "clip_spread must be"),
        (analysis.Population, {"likeness": 2}, r"likeness must be.*\[-1, 1\]"),
    ],
)
def test_error_names_the_parameter_and_its_value(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(**arguments)
