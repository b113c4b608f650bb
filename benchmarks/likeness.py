"""The error rates of the verdict on likeness, the coverage of its interval, and the jackknife's speed.

Every study draws new speakers, clips and listeners. The true values come from very large studies of the same
population; that of a system which shares nothing with the listeners is 0.
"""

import argparse

import numpy as np

from analysis.statistics.votes import Verdict, VoteTable, compute_listener_shared_error, compute_shared_error
from benchmarks.measuring import measure_seconds
from tests.analysis.vote_population import CROWD, LABORATORY, Design, Study, simulate_study

DESIGNS = {
    "10 listeners x 70 clips": LABORATORY,
    "crowd, 1,440 clips": CROWD,
    "70 clips of 5 speakers": LABORATORY._replace(speakers=5, clips_per_cell=2),
    "960 clips of 4 speakers": CROWD._replace(speakers=4, clips_per_cell=40),
}


def score_study(study: Study) -> dict:
    scores = {name: compute_shared_error(study.votes, responses) for name, responses in study.systems.items()}
    return scores | {"listeners": compute_listener_shared_error(study.votes)}


def print_error_rates(name: str, design: Design, study_count: int) -> None:
    large_design = design._replace(speakers=10_000, clips_per_cell=1, is_crossed=False)
    large = [score_study(simulate_study(large_design, 1_000_000 + seed)) for seed in range(5)]
    studies = [score_study(simulate_study(design, seed)) for seed in range(study_count)]
    print(f"\n{name:26}{'True':>8}{'Mean':>8}{'Errors':>8}{'Interval':>10}{'Covered':>9}{'Alike':>8}")
    for rater in studies[0]:
        scores = [study[rater] for study in studies]
        true = 0 if rater in ("constant", "truth-only") else np.mean([row[rater].estimate for row in large])
        covered = [score.ci_low <= true <= score.ci_high for score in scores if not np.isnan(score.ci_low)]
        print(
            f"{rater:26}{true:8.4f}{np.nanmean([score.estimate for score in scores]):8.4f}"
            f"{np.mean([score.error_count for score in scores]):8.0f}{len(covered) / study_count:10.1%}"
            f"{np.mean(covered):9.1%}{np.mean([score.verdict is Verdict.ABOVE for score in scores]):8.1%}"
        )


def print_speed() -> None:
    """Time the estimate and its interval at the size of CREMA-D, with and without speakers."""
    study = simulate_study(CROWD._replace(speakers=91, clips_per_cell=14), 0)
    responses = study.systems["alike"]
    clips = np.arange(len(responses))
    for unit, ids in {"speakers": clips // (6 * 14), "clips": clips}.items():
        votes = VoteTable(study.votes.counts, study.votes.truth, speaker=ids if unit == "speakers" else None)
        seconds = measure_seconds(lambda votes=votes: compute_shared_error(votes, responses), best_of=5)
        print(f"{len(clips):,} clips, deleting {ids.max() + 1:,} {unit}: {1000 * seconds:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    study_count = parser.parse_args().studies
    print_speed()
    for name, design in DESIGNS.items():
        print_error_rates(name, design, study_count)


if __name__ == "__main__":
    main()
