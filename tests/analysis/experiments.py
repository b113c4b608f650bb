"""Simulated experiments with known effects, written independently of `analysis.simulation`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

LABELS = np.array(["anger", "disgust", "fear", "happiness", "neutral", "sadness"])
SPREADS = {
    "rater": 0.5,
    "clip": 1.0,
    "rater:condition": 0.3,
    "clip:condition": 0.4,
    "clip:group": 0.3,
}


def make_trials(listeners, clips, conditions, *, groups=1, speakers=10, between=False):
    """Return a Latin square, or one condition per listener, in the columns of judgements."""
    rater, clip = np.indices((listeners, clips)).reshape(2, -1)
    rotation = rater // groups
    trials = {
        "rater": np.char.add("L", rater.astype(str)),
        "clip": np.char.add("C", clip.astype(str)),
        "truth": LABELS[clip // 2 % len(LABELS)],
        "speaker": np.char.add("S", (clip * speakers // clips).astype(str)),
        "condition": np.array(conditions)[(rotation + clip * (not between)) % len(conditions)],
        "group": np.char.add("g", (rater % groups).astype(str)) if groups > 1 else "",
    }
    return pd.DataFrame(trials).assign(kind="listener", included=True)


def draw_effects(trials, spreads, rng):
    """Return the sum of a normal effect of each term in `spreads`."""
    total = np.zeros(len(trials))
    for term, spread in spreads.items():
        codes = trials.groupby(term.split(":"), sort=False).ngroup().to_numpy()
        total += rng.normal(0, spread, codes.max() + 1)[codes]
    return total


def answer_trials(trials, accuracies, rng):
    wrong = np.where(trials["truth"] == LABELS[0], LABELS[1], LABELS[0])
    return trials.assign(response=np.where(rng.random(len(trials)) < accuracies, trials["truth"], wrong))


def simulate_experiment(trials, means, seed, spreads=SPREADS):
    """Answer `trials` with logits of `means` plus random effects."""
    rng = np.random.default_rng(seed)
    return answer_trials(trials, expit(means + draw_effects(trials, spreads, rng)), rng)


@dataclass(frozen=True)
class Observer:
    """Raters whose accuracy is logistic in the level. Both its midpoint and its steepness vary at random."""

    midpoint: float
    steepness: float = 0.4
    asymptote: float = 0.92
    midpoint_spreads: dict = field(default_factory=lambda: {"rater": 1.5, "speaker": 1, "clip": 3})
    steepness_spreads: dict = field(default_factory=lambda: {"rater": 0.2, "clip": 0.2})

    def predict(self, levels, shifts, log_factors):
        rise = expit(self.steepness * np.exp(log_factors) * (levels - self.midpoint - shifts))
        return 1 / len(LABELS) + (self.asymptote - 1 / len(LABELS)) * rise

    def answer(self, trials, levels, rng):
        effects = (
            draw_effects(trials, item, rng) for item in (self.midpoint_spreads, self.steepness_spreads)
        )
        return answer_trials(trials, self.predict(levels, *effects), rng)

    def compute_threshold(self):
        """Return the level at which the whole population's accuracy is 50%."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(30)
        shifts = np.linalg.norm([*self.midpoint_spreads.values()]) * nodes[:, None]
        log_factors = np.linalg.norm([*self.steepness_spreads.values()]) * nodes
        weights = weights / weights.sum()
        return brentq(lambda x: weights @ self.predict(x, shifts, log_factors) @ weights - 0.5, -60, 60)


LISTENERS = Observer(-4)
SYSTEM = Observer(2, 0.35, 0.8, {"speaker": 1.5, "clip": 3}, {"clip": 0.2})


def make_noise_trials(listeners, clips, levels, **options):
    """Return the trials of the listeners and of a system named "model", with the column `snr`."""
    conditions = {f"noise:snr={level}": level for level in levels}
    trials = make_trials(listeners, clips, [*conditions], **options)
    trials["snr"] = trials["condition"].map(conditions)
    stimuli = trials.drop_duplicates(["clip", "condition"])
    return trials, stimuli.assign(rater="model", kind="system", group="")


def simulate_noise_study(trials, seed, observers=(LISTENERS, SYSTEM)):
    rng = np.random.default_rng(seed)
    answers = [
        item.answer(rows, rows["snr"].to_numpy(), rng) for item, rows in zip(observers, trials, strict=True)
    ]
    return pd.concat(answers, ignore_index=True).drop(columns="snr")
