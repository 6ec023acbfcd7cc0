"""How far an overall score could move with other seeds, and with other cell types.

With the rescaling held fixed, the overall score is linear in the raw scores. Its variance is that
of the mean over seeds, plus a jackknife's over the cell types. The same type is left out of every
variant at once, so a type that is hard for all adds nothing to a difference.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from scibflow.results.ranking.score_matrix import VARIANT, Array, ScoreMatrix, mean

LEVEL = 0.95


class Uncertainty:
    def __init__(self, matrix: ScoreMatrix, by_label: pd.DataFrame | None) -> None:
        self.matrix, self.overall = matrix, matrix.totals["overall"].to_numpy()
        self.ranked = matrix.rivals & np.isfinite(self.overall)
        weights = sensitivity(matrix)
        by_seed = seed_deviations(matrix, weights)
        self.n_seeds = np.isfinite(by_seed).sum(axis=1)
        self.seed_variance = np.nansum(by_seed**2, axis=1) / (
            self.n_seeds * (self.n_seeds - 1)
        ).clip(1)
        by_type = (weights[:, :, None] * _changes(matrix, by_label)).sum(axis=1)
        self.n_types = by_type.shape[1]
        self.by_type = by_type - by_type.sum(axis=1, keepdims=True) / max(self.n_types, 1)
        self.known = self.n_types > 1 or (self.n_seeds > 1).any()

    @cached_property
    def half_widths(self) -> Array:
        """A score is relative to its rivals', so what they all share is taken out."""
        shared = self.by_type[self.ranked].sum(axis=0) / max(self.ranked.sum(), 1)
        seeds = self.seed_variance, self.n_seeds - 1
        return self._margin((1 + LEVEL) / 2, ((self.by_type - shared) ** 2).sum(axis=1), seeds)

    @cached_property
    def beats(self) -> Array:
        """Mark where the row is surely better than the column.

        A method is compared with each of the others, so the level allows for that many tries.
        """
        others = max(self.matrix.variants["method"][self.ranked].nunique() - 1, 2)
        products = self.by_type @ self.by_type.T
        squares = (np.add.outer(products.diagonal(), products.diagonal()) - 2 * products).clip(0)
        own, freedom = self.seed_variance, self.n_seeds - 1
        seeds = (own[:, None], freedom[:, None]), (own, freedom)
        margins = self._margin(1 - (1 - LEVEL) / others, squares, *seeds)
        gaps = np.subtract.outer(self.overall, self.overall)
        return (gaps > margins + 1e-12) & np.outer(self.ranked, self.ranked)

    def columns(self) -> pd.DataFrame:
        bounds = (0, 1) if self.matrix.scheme.rescale == "rivals" else (-np.inf, np.inf)
        table = pd.DataFrame(
            {
                "overall_low": (self.overall - self.half_widths).clip(*bounds),
                "overall_high": (self.overall + self.half_widths).clip(*bounds),
                "rank_best": 1.0 + self.beats.sum(axis=0),
                "rank_worst": 1.0 * self.ranked.sum() - self.beats.sum(axis=1),
            }
        )
        table.loc[~(self.ranked & self.known)] = np.nan
        return table.assign(seeds=self.n_seeds)

    def _margin(self, quantile: float, squares: Array, *seeds: tuple[Array, Array]) -> Array:
        """Welch's t times the standard error, over independent sources of variance."""
        parts = [(squares * (1 - 1 / max(self.n_types, 1)), np.array(self.n_types - 1)), *seeds]
        variance = sum(part for part, _ in parts)
        spread = np.asarray(sum(part**2 / freedom.clip(1) for part, freedom in parts))
        degrees = np.divide(variance**2, spread, out=np.ones_like(spread), where=spread > 0)
        return stdtrit(degrees, quantile) * np.sqrt(variance)


def sensitivity(matrix: ScoreMatrix, batch_weight: float | None = None) -> Array:
    """Return how much each raw score moves its variant's overall score."""
    weight = matrix.scheme.batch_weight if batch_weight is None else batch_weight
    shares = weight * np.nan_to_num(matrix.shares("batch"))
    shares += (1 - weight) * np.nan_to_num(matrix.shares("bio"))
    return np.nan_to_num(shares * matrix.rescaling.slope)


def seed_deviations(matrix: ScoreMatrix, weights: Array) -> Array:
    """Return each seed's distance from its variant's score; NaN for a seed that it lacks."""
    changes = np.nan_to_num(matrix.by_seed - matrix.values[:, :, None])
    deviations = (weights[:, :, None] * changes).sum(axis=1)
    return np.where(np.isfinite(matrix.by_seed).any(axis=1), deviations, np.nan)


def _changes(matrix: ScoreMatrix, by_label: pd.DataFrame | None) -> Array:
    """Return variants x metrics x types: what leaving each type out does to the raw score."""
    if by_label is None or by_label.empty:
        return np.zeros((*matrix.values.shape, 0))
    means = (
        by_label.groupby([*VARIANT, "metric", "label"], as_index=False)["without"].mean().dropna()
    )
    rows = pd.MultiIndex.from_frame(matrix.variants[VARIANT]).get_indexer(
        pd.MultiIndex.from_frame(means[VARIANT])
    )
    columns, (types, names) = (
        matrix.metrics.get_indexer(means["metric"]),
        pd.factorize(means["label"]),
    )
    here = (rows >= 0) & (columns >= 0)
    without = np.full((*matrix.values.shape, len(names)), np.nan)
    without[rows[here], columns[here], types[here]] = means["without"].to_numpy()[here]
    return np.nan_to_num(without - mean(without, axis=2)[:, :, None])
