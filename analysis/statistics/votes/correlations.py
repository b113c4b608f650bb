"""Correlations between a system and the listeners' vote shares.

Each function returns jackknife replicates: the estimate, followed by its value without each unit.
"""

import numpy as np

from analysis.statistics.votes.jackknife import Jackknife, mask_non_positive
from analysis.statistics.votes.table import VoteTable


class VotePattern:
    """The vote shares, centred within each stratum and label, of the stimuli in `mask` with two votes.

    Attributes
    ----------
    noise_ceiling : ndarray of shape (1 + n_units,)
        The correlation that the listeners' true probabilities would have with the observed shares.
    """

    def __init__(self, votes: VoteTable, mask: np.ndarray) -> None:
        self._indices = votes.select_stimuli(mask, min_votes=2)
        self._jackknife = Jackknife(votes, self._indices)
        shares, self._totals = votes.shares[self._indices], votes.totals[self._indices]
        self._centred = self._jackknife.centre_in_strata(shares)
        self._sampling_variances = np.vecdot(shares, 1 - shares) / (self._totals - 1)
        observed = mask_non_positive(self._sum_products(self._centred, self._centred))
        self._signal = mask_non_positive(observed - self._sum_variances(self._sampling_variances))
        self.noise_ceiling = np.sqrt(self._signal / observed)

    def correlate_system(self, distributions: np.ndarray) -> np.ndarray:
        """Correlate `distributions`, of shape (n_stimuli, n_labels), with the shares, over the ceiling."""
        centred = self._jackknife.centre_in_strata(distributions[self._indices])
        variation = mask_non_positive(self._sum_products(centred, centred))
        return self._sum_products(self._centred, centred) / np.sqrt(self._signal * variation)

    def correlate_listener(self) -> np.ndarray:
        """Return what `correlate_system` is expected to give for one further listener's one-hot answers."""
        noise = self._sum_variances(self._sampling_variances * self._totals)
        return np.sqrt(self._signal / (self._signal + noise))

    def _sum_products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Sum the products of `first` and `second`, which each replicate centres again."""
        return self._jackknife.sum_terms(
            lambda size, first, second, products: [products - np.vecdot(first, second) / size],
            first,
            second,
            np.vecdot(first, second),
        )[0]

    def _sum_variances(self, variances: np.ndarray) -> np.ndarray:
        """Return the expected contribution of independent noise with `variances` to `_sum_products`."""
        return self._jackknife.sum_terms(lambda size, total: [total * (1 - 1 / size)], variances)[0]


def compute_confusion_similarity(votes: VoteTable, responses: np.ndarray) -> np.ndarray:
    """Correlate the off-diagonal cells of the listeners' and the system's row-normalised confusion matrices.

    The matrices have a column for each label that is true, voted for or answered on the shared stimuli, so
    that another system's labels change nothing.
    """
    indices = votes.select_stimuli(responses >= 0)
    shares, answers = votes.shares[indices], votes.encode_responses(responses)[indices]
    is_wrong = votes.get_wrong_labels(indices)
    cells_per_row = (shares + answers + ~is_wrong).any(axis=0).sum() - 1

    def compute_terms(size: np.ndarray, shares: np.ndarray, answers: np.ndarray) -> list[np.ndarray]:
        x, y = shares / size[:, None], answers / size[:, None]
        return [np.full(len(size), cells_per_row), *(z.sum(axis=1) for z in (x, y, x * x, y * y, x * y))]

    jackknife = Jackknife(votes, indices, by_truth=True)
    n, x, y, xx, yy, xy = jackknife.sum_terms(compute_terms, shares * is_wrong, answers * is_wrong)
    return (n * xy - x * y) / np.sqrt(mask_non_positive(n * xx - x * x) * mask_non_positive(n * yy - y * y))
