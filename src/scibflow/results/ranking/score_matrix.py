"""One dataset's scores as arrays, and the arithmetic of ranking them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scibflow.metrics.catalog import (
    FAILED,
    METRICS,
    NO_LABELS,
    NOT_APPLICABLE,
    NOT_RUN,
    OK,
)
from scibflow.results.ranking.scheme import Scheme

Array = NDArray[Any]
VARIANT = ["method", "output", "features", "scaling"]
# Columns that describe a method, and what they are if the scores lack them.
DESCRIPTIVE = {"title": None, "labels": "none", "role": "method"}

SMALLEST_RANGE = 0.1
# Only expression outputs have these.
SHOWN_NOT_RANKED = ["hvg_overlap"]


class LinearRescaling(NamedTuple):
    """Each metric's rescaling. The slope is NaN for one that takes no part."""

    offset: Array
    slope: Array


@dataclass(frozen=True)
class ScoreMatrix:
    """`by_seed` is variants x metrics x seeds, and `failed` the share of started seeds that did."""

    variants: pd.DataFrame
    metrics: pd.Index
    seeds: pd.Index
    by_seed: Array
    failed: Array
    missing: Array
    has_labels: bool
    scheme: Scheme

    @classmethod
    def of(cls, scores: pd.DataFrame, scheme: Scheme, keys: Sequence[str] = VARIANT) -> ScoreMatrix:
        """Leave graph outputs to a panel of their own, or they would cost the rest most metrics."""
        if scheme.rules == "fair" and not scheme.panel.graphs:
            scores = scores[scores["output"] != "graph"]
        absent = {key: value for key, value in DESCRIPTIVE.items() if key not in scores}
        status = np.where(scores["value"].isna(), NOT_APPLICABLE, OK)
        defaults = {"seed": 0, "status": status, "reason": ""} | absent
        scores = scores.assign(**{key: v for key, v in defaults.items() if key not in scores})
        rows = scores.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
        variants = scores.drop_duplicates(list(keys))[[*keys, *DESCRIPTIVE]].reset_index(drop=True)
        variants["title"] = variants["title"].fillna(variants["method"])
        columns, metrics = pd.factorize(scores["metric"])
        depths, seeds = pd.factorize(scores["seed"], use_na_sentinel=False)

        by_seed = np.full((len(variants), len(metrics), len(seeds)), np.nan)
        by_seed[rows, columns, depths] = scores["value"].where(scores["status"] == OK)

        def count(marked: Any) -> Array:
            total = np.zeros(by_seed.shape[:2])
            np.add.at(total, (rows, columns), np.asarray(marked, float))
            return total

        started = count(scores["status"] != NOT_RUN)
        failed = count(scores["status"] == FAILED) / np.where(started > 0, started, np.nan)
        missing = (count(scores["status"] == NOT_APPLICABLE) > 0) | (count(True) == 0)
        has_labels = not (scores["reason"] == NO_LABELS).any()
        return cls(variants, metrics, seeds, by_seed, failed, missing, has_labels, scheme)

    def but(self, **changes: Any) -> ScoreMatrix:
        return replace(self, scheme=self.scheme.but(**changes))

    def only(self, rows: Array) -> ScoreMatrix:
        arrays = {name: getattr(self, name)[rows] for name in ("by_seed", "failed", "missing")}
        return replace(self, variants=self.variants[rows].reset_index(drop=True), **arrays)

    @cached_property
    def values(self) -> Array:
        return mean(self.by_seed, axis=2)

    @cached_property
    def rivals(self) -> Array:
        return (self.variants["role"] != "control").to_numpy()

    @cached_property
    def finished(self) -> Array:
        return np.asarray(np.isfinite(self.values).any(axis=1))

    @cached_property
    def rescaling(self) -> LinearRescaling:
        scheme, anchors = self.scheme, self.rivals
        if scheme.rescale == "controls":
            anchors = (self.variants["role"] != "method").to_numpy()
            anchors = anchors if not self.rivals.all() else self.rivals  # a sweep has no controls
        low = np.fmin.reduce(self.values[anchors], initial=np.nan)
        spread = np.fmax.reduce(self.values[anchors], initial=np.nan) - low
        if scheme.rescale == "none":
            offset, slope = 0 * low, 1 + 0 * low
        elif scheme.rules == "published":
            slope = 1 / np.where(spread > 0, spread, np.nan)
            offset = -low * slope
        else:
            slope = 1 / spread.clip(SMALLEST_RANGE)
            offset = 0.5 - (low + spread / 2) * slope
        if scheme.rules == "fair":
            unshared = self.missing[self.rivals].any(axis=0) | self.metrics.isin(SHOWN_NOT_RANKED)
            slope = np.where(unshared, np.nan, slope)
        return LinearRescaling(offset, slope)

    @cached_property
    def scaled(self) -> Array:
        """NaN where a value takes no part. Controls, which set no range, are kept within it."""
        scaled = self.rescaling.offset + self.rescaling.slope * self.values
        if self.scheme.rescale == "rivals":
            scaled = scaled.clip(0, 1)
        if self.scheme.rules == "fair":
            counted = np.isfinite(self.rescaling.slope) & self.finished[:, None] & ~self.missing
            worst = np.fmin.reduce(scaled, initial=0)
            lost = np.where(np.isnan(scaled), 1, np.nan_to_num(self.failed))
            scaled = np.where(counted, np.nan_to_num(scaled) * (1 - lost) + worst * lost, np.nan)
        return scaled

    def shares(self, group: str) -> Array:
        """Return each scaled value's weight in its variant's batch or bio score."""
        wanted = [
            m in self.scheme.panel.metrics and METRICS[m].group == group for m in self.metrics
        ]
        counted = np.isfinite(self.scaled) & np.array(wanted, bool)
        total = counted.sum(axis=1, keepdims=True)
        return counted / np.where(total > 0, total, np.nan)

    @cached_property
    def totals(self) -> pd.DataFrame:
        scaled, weight = np.nan_to_num(self.scaled), self.scheme.batch_weight
        batch, bio = ((self.shares(group) * scaled).sum(axis=1) for group in ("batch", "bio"))
        if not self.has_labels:  # what is left cannot tell kept types from merged ones
            bio = bio * np.nan
        overall = weight * batch + (1 - weight) * bio
        return pd.DataFrame({"batch": batch, "bio": bio, "overall": overall})

    @cached_property
    def ranks(self) -> pd.Series:
        """Failed runs come last. Controls, and runs with no overall score, have no rank."""
        overall = self.totals["overall"]
        return ranks_of(overall[self.rivals & (overall.notna() | ~self.finished)]).reindex(
            overall.index
        )


def ranks_of(scores: Any) -> Any:
    # Rounding lets equal scores tie, in whatever order their metrics were summed.
    return (-scores).round(12).rank(na_option="bottom")


def mean(values: Array, axis: int) -> Array:
    """`np.nanmean`, without its warning for a slice that is all NaN."""
    count = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(count > 0, count, np.nan)
