"""The bars of the overview's charts of accuracy and coverage."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from listening_app.settings.model import Settings
from listening_app.storage.study_directory import Study
from listening_app.study import coverage, overview
from listening_app.study.raters import RaterStatus

MAX_BARS = 12  # Of conditions, of systems, and of coverage.


@dataclass(frozen=True)
class AccuracyBar:
    """The number of correct answers out of `total`, for listeners or for one system."""

    label: str
    correct: int
    total: int
    is_system: bool = False


@dataclass(frozen=True)
class CoverageBar:
    """The mean and the minimum number of answers per stimulus, in one set of stimuli."""

    label: str
    mean: float
    minimum: int


def compute_accuracy_bars(
    study: Study, settings: Settings, systems: Sequence[RaterStatus]
) -> list[AccuracyBar]:
    """Return the included listeners' pooled accuracy, overall and by emotion and condition, then systems'."""
    counts, _ = overview.count_votes(study, settings)
    totals = sum(counts.values()).tolist()  # type: ignore[union-attr]
    correct_counts, total_counts = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
    has_condition_bars = 1 < len(study.conditions) <= MAX_BARS
    for clip in study.test_clips:
        correct_count = int(counts[clip.truth][clip.id])
        for key in [(0, "All listeners"), (1, clip.truth)] + [(2, clip.condition)] * has_condition_bars:
            correct_counts[key] += correct_count
            total_counts[key] += totals[clip.id]
    keys = [
        (0, "All listeners"),
        *((1, name) for name in study.emotions),
        *((2, name) for name in study.conditions),
    ]
    bars = [AccuracyBar(key[1], correct_counts[key], total_counts[key]) for key in keys if total_counts[key]]
    return bars + [
        AccuracyBar(system.name + " (simulated)" * system.simulated, system.correct, system.answered, True)
        for system in [system for system in systems if system.included][:MAX_BARS]
    ]


def compute_coverage_bars(study: Study, settings: Settings) -> list[CoverageBar]:
    """Return each group's coverage of each condition or, if that would be a single bar, of each emotion."""
    groups = coverage.compute_coverage(study, settings)
    bar_count = len(groups) * len(study.conditions)
    has_condition_bars = len(study.conditions) > 1 and bar_count <= MAX_BARS
    clip_ids = defaultdict(list)
    for clip in study.test_clips:
        clip_ids[clip.truth if bar_count == 1 else clip.condition * has_condition_bars].append(clip.id)
    bars = []
    for group in groups:
        group_label = group.group or "no group" * bool(settings.groups)
        for name in filter(clip_ids.__contains__, dict.fromkeys(["", *study.conditions, *study.emotions])):
            answers = [group.answers[clip_id] for clip_id in clip_ids[name]]
            label = ", ".join(filter(None, [group_label, name])) or "All stimuli"
            bars.append(CoverageBar(label, sum(answers) / len(answers), min(answers)))
    return bars
