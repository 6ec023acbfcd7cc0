"""What a metric is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scibflow.kernels.compiled import Bools, Floats, Ints
from scibflow.kernels.groups import renumber
from scibflow.kernels.metrics.graph import subgraph
from scibflow.metrics.before import Before
from scibflow.metrics.space import Space


class NotApplicable(Exception):
    """The metric has no meaning for this data or output; the message says why."""


def applies(condition: object, reason: str) -> None:
    if not condition:
        raise NotApplicable(reason)


class Score(NamedTuple):
    """`by_label` follows the labelled cells' labels, with NaN for those that take no part."""

    value: float
    by_label: Floats | None = None

    @classmethod
    def mean_of(cls, by_label: Floats, weights: Ints | None = None) -> "Score":
        counted = np.isfinite(by_label)
        weights = None if weights is None else weights[counted]
        return cls(float(np.average(by_label[counted], weights=weights)), by_label)


@dataclass
class Case:
    """One output, the truth about its cells, and the data before.

    Cells are in input order; `order` is the one in which ties, samples and Leiden see them.
    """

    output: Floats | sparse.csr_array
    batches: Ints
    labels: Ints
    order: Ints
    before: Before
    variable_genes: Bools | None = None
    pseudotime: Floats | None = None
    seed: int = 0

    @property
    def is_graph(self) -> bool:
        return sparse.issparse(self.output)

    @cached_property
    def all_cells(self) -> Space:
        return self._space(self.order)

    @cached_property
    def labelled(self) -> Space:
        cells = self.order[self.labels[self.order] >= 0]
        applies(len(cells) > 2, "fewer than three cells have a label")
        return self.all_cells if len(cells) == len(self.order) else self._space(cells)

    @property
    def with_several_labels(self) -> Space:
        applies(self.labelled.labels.any(), "there is only one label")
        return self.labelled

    def _space(self, cells: Ints) -> Space:
        ids, labels = np.unique(self.labels[cells], return_inverse=True)
        graph = subgraph(self.output, cells) if self.is_graph else None
        embedding = np.empty((len(cells), 0)) if self.is_graph else self.output[cells]
        return Space(embedding, graph, renumber(self.batches[cells]), labels, ids, self.seed)
