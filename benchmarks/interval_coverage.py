"""How often the 95% intervals cover the true difference between a system and the listeners.

Every study draws new listeners and new clips. The true values come from very large studies of the same
population.
"""

import argparse
import functools

import numpy as np
import pandas as pd

from analysis import Population, compare, simulate
from analysis.simulation import make_synthetic_clips

STATISTICS = ["accuracy", "kappa", "error_consistency", "same_mistake"]
SCENARIOS = {
    "10": (10, Population()),
    "50": (50, Population()),
    "speakers": (10, Population(speaker_spread=0.8)),
}


def compute_differences(frame: pd.DataFrame, **options: int) -> pd.DataFrame:
    table = compare(frame, **options)
    return table[(table["of"] == "difference") & table["statistic"].isin(STATISTICS)]


@functools.cache
def estimate_true_differences(population: Population) -> pd.Series:
    """Average 100 studies of 20 listeners and 1,400 clips: a mean over pairs is unbiased for any size."""
    clips = make_synthetic_clips(1400, speakers=1400)
    frames = (simulate(20, clips, systems=2, population=population, seed=1_000_000 + i) for i in range(100))
    table = pd.concat(compute_differences(frame.drop(columns="speaker"), resamples=1) for frame in frames)
    return table.groupby("statistic")["estimate"].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append")
    arguments = parser.parse_args()
    print(f"{'Listeners':10}{'Speakers':10}{'Resampled':11}" + "".join(f"{name:>19}" for name in STATISTICS))
    for scenario in arguments.scenario or SCENARIOS:
        listeners, population = SCENARIOS[scenario]
        speakers_vary = population.speaker_spread > 0
        frames = (simulate(listeners, population=population, seed=seed) for seed in range(arguments.studies))
        table = pd.concat(
            compute_differences(f if speakers_vary else f.drop(columns="speaker")) for f in frames
        )
        true_values = table["statistic"].map(estimate_true_differences(population))
        for unit, prefix in [("clips", ""), ("speakers", "speaker_")][: 1 + speakers_vary]:
            is_covered = true_values.between(table[f"{prefix}ci_low"], table[f"{prefix}ci_high"])
            coverage = "".join(
                f"{np.mean(is_covered[table['statistic'] == name]):19.1%}" for name in STATISTICS
            )
            print(f"{listeners:<10}{'vary' if speakers_vary else 'alike':10}{unit:11}{coverage}", flush=True)


if __name__ == "__main__":
    main()
