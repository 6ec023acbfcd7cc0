"""How much a score would differ on other cells of the same batches.

The cells are split into two halves, and the output is scored on each. A half's score has twice the
variance of the whole's, so (one half - the other) / 2 has the variance of the whole's. The splits
depend on the task alone, so every run is scored on the same halves.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import thread_map
from scibflow.metrics.catalog import N_SPLITS
from scibflow.metrics.inputs import MetricInput, NotApplicable
from scibflow.metrics.scoring import metric_function
from scibflow.metrics.space import even_over_batches
from scibflow.metrics.unintegrated import READ_BY, UnintegratedSummary

# On larger data, each split halves a sample of about this many cells.
MOST_CELLS = 2000
# The sample keeps this many cells of each type, as rare types make most of the noise.
FEWEST_PER_TYPE = 100


def halves(batches: Ints, labels: Ints, order: Ints) -> list[Ints]:
    """Return each split's two halves, in turn. Each batch and type is divided evenly."""
    generator = np.random.default_rng(0)
    found = []
    for _ in range(N_SPLITS):
        cells = np.concatenate(list(_sample_by_type(generator.permutation(order), batches, labels)))
        found += [generator.permutation(cells[0::2]), generator.permutation(cells[1::2])]
    return found


def unintegrated_halves(
    matrix: Matrix,
    genes: pd.Index,
    batches: Ints,
    labels: Ints,
    conditions: Ints | None,
    order: Ints,
) -> list[UnintegratedSummary]:
    """Summarise each half before integration, as some metrics compare an output with that."""

    def summary_of(cells: Ints) -> UnintegratedSummary:
        return UnintegratedSummary.of(
            matrix.rows(cells),
            genes=genes,
            batches=batches[cells],
            labels=labels[cells],
            conditions=_of_cells(conditions, cells),
            wanted=READ_BY,
        )

    return thread_map(summary_of, halves(batches, labels, order))


def sampling_noise(
    inputs: MetricInput, names: Sequence[str], unintegrated: Sequence[UnintegratedSummary]
) -> Floats:
    """Return (one half's score - the other's) / 2, for each metric and split.

    On large data, that is scaled down from the sample to the whole. It is NaN where a half is too
    small for the metric.
    """

    def scores_of(job: tuple[int, Ints]) -> list[float]:
        number, cells = job
        half = replace(
            inputs,
            output=inputs.output[cells],
            batches=inputs.batches[cells],
            labels=inputs.labels[cells],
            order=np.arange(len(cells)),
            before=unintegrated[number],
            variable_genes=None,
            pseudotime=_of_cells(inputs.pseudotime, cells),
            conditions=_of_cells(inputs.conditions, cells),
            seed=inputs.seed + 1 + number,  # the clustering's own chance is part of the noise
            weights_of_whole=inputs.type_weights,
        )
        return [_value_or_nan(name, half) for name in names]

    cells = halves(inputs.batches, inputs.labels, inputs.order)
    scores = np.array(thread_map(scores_of, enumerate(cells))).T
    share = _share_of_variance(inputs, sample=np.concatenate(cells[:2]))
    return (scores[:, 0::2] - scores[:, 1::2]) / 2 * np.sqrt(share)


def _sample_by_type(shuffled: Ints, batches: Ints, labels: Ints) -> Iterator[Ints]:
    """Yield each type's share of the sample, with its cells sorted by batch."""
    types = [cells for cells in members(labels[shuffled] + 1) if len(cells)]
    fewest = max(2, min(FEWEST_PER_TYPE, MOST_CELLS // len(types)))
    for positions in types:
        cells = shuffled[positions]
        quota = min(len(cells), max(fewest, MOST_CELLS * len(cells) // len(shuffled)))
        yield even_over_batches(cells, batches, quota)


def _share_of_variance(inputs: MetricInput, sample: Ints) -> float:
    """Return the whole's variance as a share of the sample's.

    A mean over types has a variance in proportion to the sum of 1 / cells. The rare types, which
    the sample holds in full, keep that from falling as fast as the number of cells rises.
    """
    weights = inputs.type_weights.large
    if not weights.any():
        return len(sample) / len(inputs.labels)

    def variance(labels: Ints) -> float:
        return weights @ (1 / np.bincount(labels[labels >= 0], minlength=len(weights)).clip(1))

    return variance(inputs.labels) / variance(inputs.labels[sample])


def _of_cells(values: Any, cells: Ints) -> Any:
    return None if values is None else values[cells]


def _value_or_nan(name: str, inputs: MetricInput) -> float:
    with suppress(NotApplicable), np.errstate(all="ignore"):
        value = inputs.score(metric_function(name)).value
        return value if np.isfinite(value) else np.nan
    return np.nan
