"""How far an overall score could move with other seeds, and with other cell types.

With the rescaling held fixed, the overall score is linear in the raw scores. Its variance is that
of the mean over seeds, plus a jackknife's over the cell types. The same type is left out of every
variant at once, so a type that is hard for all adds nothing to a difference. docs/ranking.md says
what the intervals do and do not cover.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from scibflow.results.ranking.score_matrix import VARIANT, Array, ScoreMatrix, mean

LEVEL = 0.95


class Variance(NamedTuple):
    """One source's part in the variance of some scores.

    Attributes
    ----------
    value
        The estimated variance.
    freedom
        The estimate's degrees of freedom.
    """

    value: Array
    freedom: Array


class Uncertainty:
    """The intervals of one dataset's overall scores, and which variant surely beats which.

    `by_label` is the dataset's rows of `scores_by_label.tsv`. Without it, only seeds count.

    Attributes
    ----------
    matrix
        The scores. The arrays below have an entry for each of its variants.
    overall
        The overall scores.
    ranked
        The variants that are compared: those with an overall score, but for controls.
    n_seeds
        The number of seeds that gave scores.
    seed_variance
        The variance of the overall score's mean over those seeds.
    by_type
        How the overall score moves when a cell type is left out (variants x types), about the
        mean of those moves.
    n_types
        The number of cell types.
    known
        Whether there are enough seeds or types to estimate any variance.
    """

    def __init__(self, matrix: ScoreMatrix, by_label: pd.DataFrame | None) -> None:
        self.matrix = matrix
        self.overall = matrix.totals["overall"].to_numpy()
        self.ranked = matrix.rivals & np.isfinite(self.overall)
        weights = sensitivity(matrix)

        # The variance of a mean of n is sum(deviation^2) / (n (n - 1)).
        by_seed = seed_deviations(matrix, weights)
        self.n_seeds = np.isfinite(by_seed).sum(axis=1)
        divisor = (self.n_seeds * (self.n_seeds - 1)).clip(1)
        self.seed_variance = np.nansum(by_seed**2, axis=1) / divisor

        by_type = (weights[:, :, None] * _leave_one_out_changes(matrix, by_label)).sum(axis=1)
        self.n_types = by_type.shape[1]
        self.by_type = by_type - by_type.sum(axis=1, keepdims=True) / max(self.n_types, 1)
        self.known = self.n_types > 1 or (self.n_seeds > 1).any()

    @cached_property
    def half_widths(self) -> Array:
        """Half the width of each overall score's interval."""
        # A score is relative to its rivals', so the moves that they all share are taken out.
        shared = self.by_type[self.ranked].sum(axis=0) / max(self.ranked.sum(), 1)
        of_types = self._jackknife(((self.by_type - shared) ** 2).sum(axis=1))
        of_seeds = Variance(self.seed_variance, self.n_seeds - 1)
        return _welch_margin((1 + LEVEL) / 2, [of_types, of_seeds])

    @cached_property
    def beats(self) -> Array:
        """Where the row's variant is surely better than the column's, by a one-sided t-test."""
        # Types are paired: sum((a - b)^2) = a.a + b.b - 2 a.b, for every two rows a and b.
        products = self.by_type @ self.by_type.T
        squares = (np.add.outer(products.diagonal(), products.diagonal()) - 2 * products).clip(0)
        # Seeds are not paired, so each side brings its own variance.
        freedom = self.n_seeds - 1
        of_row = Variance(self.seed_variance[:, None], freedom[:, None])
        of_column = Variance(self.seed_variance, freedom)

        # A method is compared with each of the others, so the 5% is divided by their number; by
        # at least two, as either of a pair could come out ahead.
        n_tests = max(self.matrix.variants["method"][self.ranked].nunique() - 1, 2)
        quantile = 1 - (1 - LEVEL) / n_tests
        margins = _welch_margin(quantile, [self._jackknife(squares), of_row, of_column])
        gaps = np.subtract.outer(self.overall, self.overall)
        return (gaps > margins + 1e-12) & np.outer(self.ranked, self.ranked)

    def columns(self) -> pd.DataFrame:
        """Return the ranking's columns on certainty: the interval, range of ranks, and seeds."""
        bounds = (0, 1) if self.matrix.scheme.rescale == "rivals" else (-np.inf, np.inf)
        table = pd.DataFrame(
            {
                "overall_low": (self.overall - self.half_widths).clip(*bounds),
                "overall_high": (self.overall + self.half_widths).clip(*bounds),
                # At best it follows all that beat it, and at worst leads only those that it beats.
                "rank_best": 1.0 + self.beats.sum(axis=0),
                "rank_worst": 1.0 * self.ranked.sum() - self.beats.sum(axis=1),
            }
        )
        table.loc[~(self.ranked & self.known)] = np.nan
        return table.assign(seeds=self.n_seeds)

    def _jackknife(self, squares: Array) -> Variance:
        """Return the variance over n types: (n - 1) / n x the sum of the squared moves."""
        return Variance(squares * (1 - 1 / max(self.n_types, 1)), np.array(self.n_types - 1))


def sensitivity(matrix: ScoreMatrix, batch_weight: float | None = None) -> Array:
    """Return how much each raw score moves its variant's overall score (variants x metrics).

    That is the group's weight x the metric's share of the group x the slope of its rescaling.
    """
    weight = matrix.scheme.batch_weight if batch_weight is None else batch_weight
    shares = weight * np.nan_to_num(matrix.shares("batch"))
    shares += (1 - weight) * np.nan_to_num(matrix.shares("bio"))
    return np.nan_to_num(shares * matrix.rescaling.slope)


def seed_deviations(matrix: ScoreMatrix, weights: Array) -> Array:
    """Return how far each seed's total lies from its variant's (variants x seeds).

    `weights` come from `sensitivity`. A seed that gave a variant no score has NaN.
    """
    changes = np.nan_to_num(matrix.by_seed - matrix.values[:, :, None])
    deviations = (weights[:, :, None] * changes).sum(axis=1)
    return np.where(np.isfinite(matrix.by_seed).any(axis=1), deviations, np.nan)


def _welch_margin(quantile: float, sources: list[Variance]) -> Array:
    """Return Welch's t at this quantile times the standard error, for independent sources."""
    variance = sum(source.value for source in sources)
    # Welch's degrees of freedom: sum(variance)^2 / sum(variance^2 / freedom).
    divisor = np.asarray(sum(source.value**2 / source.freedom.clip(1) for source in sources))
    freedom = np.divide(variance**2, divisor, out=np.ones_like(divisor), where=divisor > 0)
    return stdtrit(freedom, quantile) * np.sqrt(variance)


def _leave_one_out_changes(matrix: ScoreMatrix, by_label: pd.DataFrame | None) -> Array:
    """Return what leaving each type out does to each raw score (variants x metrics x types)."""
    if by_label is None or by_label.empty:
        return np.zeros((*matrix.values.shape, 0))
    keys = [*VARIANT, "metric", "label"]
    means = by_label.groupby(keys, as_index=False)["without"].mean().dropna()

    variants = pd.MultiIndex.from_frame(matrix.variants[VARIANT])
    rows = variants.get_indexer(pd.MultiIndex.from_frame(means[VARIANT]))
    columns = matrix.metrics.get_indexer(means["metric"])
    types, type_names = pd.factorize(means["label"])
    found = (rows >= 0) & (columns >= 0)
    without = np.full((*matrix.values.shape, len(type_names)), np.nan)
    without[rows[found], columns[found], types[found]] = means["without"].to_numpy()[found]
    return np.nan_to_num(without - mean(without, axis=2)[:, :, None])
