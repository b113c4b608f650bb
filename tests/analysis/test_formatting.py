"""Rounding and formatting of printed numbers."""

from fractions import Fraction

import pytest

from analysis.formatting import format_estimate, format_interval, format_list, format_number, format_percent


@pytest.mark.parametrize("digits", [0, 1, 2])
def test_percentages_match_exact_rounding_half_away_from_zero(digits):
    for total in (7, 70, 80, 160, 200, 400, 2000):
        for correct in range(total + 1):
            expected = int(Fraction(correct * 100 * 10**digits, total) + Fraction(1, 2))
            assert int(format_percent(correct / total, digits).replace(".", "")) == expected


def test_ties_round_away_from_zero_after_floating_point_arithmetic():
    assert [format_percent(value) for value in (51 / 80, 49 / 80, 48 / 80 - 51 / 80)] == [
        "63.8",
        "61.3",
        "−3.8",
    ]
    assert [format_number(value) for value in (0.125, -0.285, 100_000.005)] == ["0.13", "−0.29", "100,000.01"]
    assert format_estimate(0.005, -0.125, 0.345, signed=True) == "+0.01 [−0.13, 0.35]"


def test_rounding_preserves_missing_values_and_the_sign_of_a_bound():
    assert [format_number(value, signed=True) for value in (float("nan"), -0.001, 0.001)] == [
        "–",
        "0.00",
        "0.00",
    ]
    assert format_interval(0.0004, 0.3) == "[0.0004, 0.30]"


def test_long_list_is_truncated():
    assert [format_list(list(items), 3) for items in ("a", "abc", "abcde")] == [
        "a",
        "a, b and c",
        "a, b and 3 more",
    ]
