"""Simulated judgements."""

import pytest

from analysis import Population, accuracy, simulate
from analysis.simulation import make_synthetic_clips


def test_simulated_raters_have_the_requested_accuracy_and_are_marked():
    population = Population(listener_accuracy=0.8, system_accuracy=0.5)
    frame = simulate(60, make_synthetic_clips(700), systems=4, population=population)
    assert accuracy(frame).groupby("kind")["accuracy"].mean().tolist() == pytest.approx([0.8, 0.5], abs=0.03)
    assert frame["synthetic"].all()
    assert frame["rater"].str.startswith("simulated-").all()
