"""What a metric is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import renumber
from scibflow.metrics.catalog import NO_LABELS
from scibflow.metrics.kernels.graph import subgraph
from scibflow.metrics.space import WHOLE_UP_TO, CellSpace
from scibflow.metrics.unintegrated import UnintegratedSummary


class NotApplicable(Exception):
    """The metric has no meaning for this data or output; the message says why."""


def applies(condition: object, reason: str) -> None:
    if not condition:
        raise NotApplicable(reason)


class Score(NamedTuple):
    """`by_label` follows the labelled cells' labels, with NaN for those that take no part.

    `without` gives the score with each of those labels left out, for the rankings' intervals.
    """

    value: float
    by_label: Floats | None = None
    without: Callable[[], Floats] | None = None

    @classmethod
    def mean_of(cls, by_label: Floats, weights: Ints | None = None) -> "Score":
        counted = np.isfinite(by_label)
        shares = counted * (1.0 if weights is None else weights)
        terms = np.nan_to_num(by_label) * shares

        def without() -> Floats:
            rest = shares.sum() - shares
            return (terms.sum() - terms) / np.where(rest > 0, rest, np.nan)

        return cls(float(terms.sum() / shares.sum()), by_label, without)

    @classmethod
    def median_of(cls, per_cell: Floats, labels: Ints) -> "Score":
        """`labels` are the cells' codes in the case, with -1 for those that have none."""

        def without() -> Floats:
            values, own = per_cell[:WHOLE_UP_TO], labels[:WHOLE_UP_TO]  # the order is a shuffle
            rests = (values[own != code] for code in np.unique(labels[labels >= 0]))
            medians = np.array([np.median(rest) if len(rest) else np.nan for rest in rests])
            return medians + np.median(per_cell) - np.median(values)

        return cls(float(np.median(per_cell)), None, without)

    @classmethod
    def of_table(cls, measure: Callable[[Floats], float], table: Ints | Floats) -> "Score":
        """Score a table of labels x clusters."""
        counts = table.astype(float)

        def without() -> Floats:
            rests = (np.delete(counts, row, axis=0) for row in range(len(counts)))
            return np.array([measure(rest) if len(rest) > 1 else np.nan for rest in rests])

        return cls(measure(counts), None, without)


@dataclass
class MetricInput:
    """One output, the truth about its cells, and the data before.

    Cells are in input order; `order` is the one in which ties, samples and Leiden see them.
    """

    output: Floats | sparse.csr_array
    batches: Ints
    labels: Ints
    order: Ints
    before: UnintegratedSummary
    variable_genes: Bools | None = None
    pseudotime: Floats | None = None
    conditions: Ints | None = None
    seed: int = 0

    @property
    def is_graph(self) -> bool:
        return sparse.issparse(self.output)

    @cached_property
    def all_cells(self) -> CellSpace:
        return self._space(self.order)

    @cached_property
    def labelled(self) -> CellSpace:
        cells = self.labelled_cells
        applies(len(cells) > 2, NO_LABELS)
        return self.all_cells if len(cells) == len(self.order) else self._space(cells)

    @cached_property
    def labelled_cells(self) -> Ints:
        return self.order[self.labels[self.order] >= 0]

    @property
    def with_several_labels(self) -> CellSpace:
        applies(self.labelled.labels.any(), "there is only one label")
        return self.labelled

    def _space(self, cells: Ints) -> CellSpace:
        ids, labels = np.unique(self.labels[cells], return_inverse=True)
        graph = subgraph(self.output, cells) if self.is_graph else None
        embedding = np.empty((len(cells), 0)) if self.is_graph else self.output[cells]
        return CellSpace(embedding, graph, renumber(self.batches[cells]), labels, ids, self.seed)
