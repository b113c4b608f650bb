"""Simulated listeners and systems, for a dry run and for planning the sample size."""

from analysis.simulation.design import EMOTIONS, Design, make_design, make_synthetic_clips
from analysis.simulation.population import Population
from analysis.simulation.raters import interval_widths, simulate

__all__ = [
    "EMOTIONS",
    "Design",
    "Population",
    "interval_widths",
    "make_design",
    "make_synthetic_clips",
    "simulate",
]
