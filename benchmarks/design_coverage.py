"""How often the 95% interval covers the listeners' true accuracy, for anonymous votes and in a Latin square.

Every study draws new listeners and new clips from the default `Population`.
"""

import argparse

import numpy as np
import pandas as pd

from analysis import Judgements, Population, listener_accuracy, per_condition, simulate
from analysis.simulation import make_synthetic_clips

CONDITIONS = np.array(["clean", "noise:snr=10", "noise:snr=0"])  # Without an effect, so the truth is known.
DESIGNS = {  # listeners, clips, clips for each listener
    "votes of a crowd": (300, 300, 10),
    "votes of a few": (10, 70, 70),
    "Latin square": (12, 70, 70),
}


def estimate_accuracy(design: str, seed: int) -> pd.Series:
    """Simulate one study of `design`. Return the listeners' row, in a Latin square that of one condition."""
    listeners, clip_count, clips_each = DESIGNS[design]
    clips = make_synthetic_clips(clip_count, speakers=1)
    frame = simulate(listeners, clips, systems=0, clips_each=clips_each, seed=seed)
    if design.startswith("votes"):
        return listener_accuracy(Judgements.from_table(frame.assign(rater="", count=1))).iloc[0]
    rotations = pd.factorize(frame["rater"])[0] + pd.factorize(frame["clip"], sort=True)[0]
    return per_condition(Judgements.from_table(frame.assign(condition=CONDITIONS[rotations % 3]))).iloc[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    study_count, true_accuracy = parser.parse_args().studies, Population().listener_accuracy
    for design, (listeners, clips, _) in DESIGNS.items():
        rows = (estimate_accuracy(design, seed) for seed in range(study_count))
        coverage = np.mean([row["ci_low"] <= true_accuracy <= row["ci_high"] for row in rows])
        print(f"{design:18}{listeners:4} listeners {clips:4} clips {coverage:7.1%}", flush=True)


if __name__ == "__main__":
    main()
