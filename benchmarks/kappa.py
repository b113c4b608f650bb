"""Kappa with its error for every pair of 1,000 raters, against scikit-learn pair by pair."""

import argparse
import time

import numpy as np
from sklearn.metrics import cohen_kappa_score

from analysis import Judgements, pairs, simulate

BASELINE_PAIR_COUNT = 2_000  # scikit-learn is timed on a sample, and the time is extrapolated.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=1000)
    frame = simulate(parser.parse_args().raters, systems=0)

    start = time.perf_counter()
    table = pairs(frame)  # Includes validating and encoding the table.
    seconds = time.perf_counter() - start

    responses = Judgements.of(frame).response_matrix  # Integer codes are the fastest input for scikit-learn.
    sample = table.sample(min(BASELINE_PAIR_COUNT, len(table)), random_state=0)
    indices = zip(sample["rater_a"].cat.codes, sample["rater_b"].cat.codes, strict=True)
    start = time.perf_counter()
    kappas = [cohen_kappa_score(responses[a], responses[b]) for a, b in indices]
    baseline_seconds = (time.perf_counter() - start) * len(table) / len(sample)

    np.testing.assert_allclose(sample["kappa"], kappas, atol=1e-12)
    print(f"earbench      {seconds:8.2f} s for {len(table):,} pairs: kappa, its error and more")
    print(f"scikit-learn  {baseline_seconds:8.2f} s for kappa alone, scaled up from {len(sample):,} pairs")
    print(f"ratio         {baseline_seconds / seconds:8.0f} (target: 200)")


if __name__ == "__main__":
    main()
