"""Time and memory of `earbench report` on simulated studies. Needs Linux or macOS.

python -m benchmarks.report [--study NAME] [--baseline CHECKOUT] [--repeats N]

With `--baseline`, the same command of that checkout, such as one of 7f84519, runs alternately with this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from analysis.io.table_files import write_csv
from analysis.simulation import make_synthetic_clips, simulate

STUDIES = {  # listeners, systems, clips, clips for each listener
    "small": (30, 5, 70, 70),
    "large": (1_000, 5, 70, 70),
    "listeners": (20_000, 5, 70, 70),
    "systems": (30, 200, 70, 70),
    "crowd": (2_500, 5, 7_000, 90),
    "votes-small": (190, 5, 1_880, 90),  # As anonymous vote counts.
    "votes": (760, 5, 7_442, 90),
    "conditions": (120, 5, 535, 70),
}
BASELINE_STUDIES = {"small", "large", "crowd"}  # 7f84519 cannot read the others, or does not finish.
CONDITIONS = ["clean", "noise:snr=10", "noise:snr=0", "noise:snr=-5"]


def simulate_study(name: str) -> pd.DataFrame:
    """Return the judgements of `STUDIES[name]`."""
    listeners, systems, clip_count, clips_each = STUDIES[name]
    clips, options = make_synthetic_clips(clip_count), {"systems": systems, "clips_each": clips_each}
    if name == "conditions":  # Each listener hears one condition, and each system all.
        frames = []
        for seed, condition in enumerate(CONDITIONS):
            frame = simulate(listeners // len(CONDITIONS), clips, seed=seed, **options)
            frame.loc[frame["kind"] == "listener", "rater"] += f"-{seed}"
            frames.append(frame.assign(condition=condition))
        return pd.concat(frames)
    frame = simulate(listeners, clips, **options)
    if name.startswith("votes"):
        frame.loc[frame["kind"] == "listener", "rater"] = ""
        return frame.value_counts(sort=False).reset_index()
    return frame


def measure_report(checkout: Path, input_path: Path) -> tuple[float, float, float]:
    """Run the `report` of `checkout`. Return seconds, CPU seconds with workers, and the main process's MB."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    with tempfile.TemporaryDirectory() as directory:
        command = [Path(sys.executable).with_name("earbench"), "report", input_path, "--out", directory]
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"Failed in {checkout}: {command}")
    return (
        seconds,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", choices=STUDIES, action="append")
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT")
    parser.add_argument("--repeats", type=int, default=1, help="The fastest run is reported.")
    arguments = parser.parse_args()
    print("Study       Listeners Systems  Clips  Seconds  CPU seconds     MB  Baseline seconds  Speed-up")
    for name in arguments.study or STUDIES:
        checkouts = [Path(__file__).parents[1]]
        if arguments.baseline and name in BASELINE_STUDIES:
            checkouts.append(arguments.baseline.resolve())
        with tempfile.TemporaryDirectory() as directory:
            write_csv(simulate_study(name), path := Path(directory, "judgements.csv"))
            runs = [
                [measure_report(checkout, path) for checkout in checkouts] for _ in range(arguments.repeats)
            ]
        (seconds, cpu_seconds, megabytes), *baseline = map(min, zip(*runs, strict=True))
        listeners, systems, clips, _ = STUDIES[name]
        print(
            f"{name:11} {listeners:9,} {systems:7,} {clips:6,} {seconds:8.1f} {cpu_seconds:12.1f}",
            f"{megabytes:6,.0f}",
            *(f"{other:17.1f} {other / seconds:9.2f}" for other, _, _ in baseline),
            flush=True,
        )


if __name__ == "__main__":
    main()
