"""The likeness statistics as plain loops over stimuli, written from their definitions."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from scipy import stats


@dataclass(eq=False)
class Stimulus:
    clip: str
    speaker: str
    truth: str
    condition: str
    votes: Counter  # May hold "undecided".
    answer: str | None
    probabilities: dict[str, float]

    def get_share(self, label):
        return self.votes[label] / self.votes.total()


def group_strata(stimuli, min_votes=1):
    strata = defaultdict(list)
    for stimulus in stimuli:
        if stimulus.answer is not None and stimulus.votes.total() >= min_votes:
            strata[stimulus.truth, stimulus.condition].append(stimulus)
    return [stratum for stratum in strata.values() if len(stratum) > 1]


def divide(numerator, denominator):
    return numerator / denominator if denominator > 1e-12 else math.nan


def correlate(pairs):
    if len(pairs) < 2 or min(map(statistics.pvariance, zip(*pairs, strict=True))) < 1e-20:
        return math.nan
    return statistics.correlation(*zip(*pairs, strict=True))


def get_base_rate(stratum, stimulus, label):
    return statistics.fmean(other.get_share(label) for other in stratum if other is not stimulus)


def compute_shared_error(stimuli, labels):
    excesses = [
        stimulus.get_share(stimulus.answer) - get_base_rate(stratum, stimulus, stimulus.answer)
        for stratum in group_strata(stimuli)
        for stimulus in stratum
        if stimulus.answer not in (stimulus.truth, "undecided")
    ]
    return divide(sum(excesses), len(excesses))


def compute_listener_shared_error(stimuli, labels):
    total = weight = 0
    for stratum in group_strata(stimuli):
        for stimulus in stratum:
            for label in labels:
                if label != stimulus.truth and stimulus.votes.total() > 1:
                    others = (stimulus.votes[label] - 1) / (stimulus.votes.total() - 1)
                    total += stimulus.get_share(label) * (others - get_base_rate(stratum, stimulus, label))
                    weight += stimulus.get_share(label)
    return divide(total, weight)


def centre_cells(stimuli, labels, get_value):
    cells = []
    for stratum in group_strata(stimuli, min_votes=2):
        for label in labels:
            values = [get_value(stimulus, label) for stimulus in stratum]
            cells += [value - statistics.fmean(values) for value in values]
    return cells


def compute_noise_ceiling(stimuli, labels):
    noise = sum(
        share * (1 - share) / (stimulus.votes.total() - 1) * (1 - 1 / len(stratum))
        for stratum in group_strata(stimuli, min_votes=2)
        for stimulus in stratum
        for share in map(stimulus.get_share, labels)
    )
    radicand = 1 - divide(noise, sum(cell**2 for cell in centre_cells(stimuli, labels, Stimulus.get_share)))
    return math.sqrt(radicand) if radicand > 1e-12 else math.nan


def correlate_with_votes(stimuli, labels, get_value):
    shares, values = (centre_cells(stimuli, labels, function) for function in (Stimulus.get_share, get_value))
    return correlate(list(zip(shares, values, strict=True))) / compute_noise_ceiling(stimuli, labels)


def compute_vote_correlation(stimuli, labels):
    return correlate_with_votes(stimuli, labels, lambda item, label: item.probabilities.get(label, 0))


def compute_label_correlation(stimuli, labels):
    return correlate_with_votes(stimuli, labels, lambda item, label: float(item.answer == label))


def compute_confusion_similarity(stimuli, labels):
    rows = defaultdict(list)
    for stratum in group_strata(stimuli):
        rows[stratum[0].truth] += stratum
    return correlate(
        [
            (
                statistics.fmean(stimulus.get_share(label) for stimulus in row),
                statistics.fmean(stimulus.answer == label for stimulus in row),
            )
            for truth, row in rows.items()
            for label in labels
            if label != truth
        ]
    )


def compute_js_divergence(stimuli, labels):
    divergences = []
    for stimulus in (stimulus for stratum in group_strata(stimuli) for stimulus in stratum):
        votes = [stimulus.votes[label] for label in labels]
        if sum(votes) and stimulus.answer != "undecided":
            p, q = [stimulus.probabilities.get(label, 0) for label in labels], [v / sum(votes) for v in votes]
            mixture = [(first + second) / 2 for first, second in zip(p, q, strict=True)]
            entropies = [stats.entropy(values, base=2) for values in (mixture, p, q)]
            divergences.append(entropies[0] - (entropies[1] + entropies[2]) / 2)
    return divide(sum(divergences), len(divergences))


def compute_interval(compute_statistic, stimuli, min_votes=1):
    """Return the estimate and its t interval, by calling `compute_statistic` without each unit."""
    counted = [stimulus for stratum in group_strata(stimuli, min_votes) for stimulus in stratum]
    unit = "speaker" if len({stimulus.speaker for stimulus in counted}) >= 8 else "clip"
    values = [
        compute_statistic([stimulus for stimulus in stimuli if getattr(stimulus, unit) != deleted])
        for deleted in {getattr(stimulus, unit) for stimulus in counted}
    ]
    count, mean, estimate = len(values), statistics.fmean(values), compute_statistic(stimuli)
    variance = (count - 1) / count * sum((value - mean) ** 2 for value in values)
    margin = stats.t.ppf(0.975, count - 1) * math.sqrt(variance)
    return estimate, estimate - margin, estimate + margin


SYSTEM_STATISTICS = {
    "shared_error": compute_shared_error,
    "vote_correlation": compute_vote_correlation,
    "label_correlation": compute_label_correlation,
    "noise_ceiling": compute_noise_ceiling,
    "confusion_similarity": compute_confusion_similarity,
    "js_divergence": compute_js_divergence,
}
