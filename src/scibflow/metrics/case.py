"""What a metric is given: one output, the truth about its cells, and the data before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scibflow.kernels.compiled import Bools, Floats, Ints
from scibflow.kernels.groups import renumber
from scibflow.metrics.space import Space


class NotApplicable(Exception):
    """The metric has no meaning for this data or output; the message says why."""


def applies(condition: object, reason: str) -> None:
    if not condition:
        raise NotApplicable(reason)


@dataclass
class Before:
    """What the metrics need from the unintegrated data; None where it does not apply."""

    batch_variance: float | None = None
    cell_cycle_scores: Floats | None = None
    cell_cycle_variance: Floats | None = None
    variable_genes: Bools | None = None


@dataclass
class Case:
    """Cells are in input order; `order` is the one in which ties and Leiden see them."""

    embedding: Floats
    batches: Ints
    labels: Ints
    order: Ints
    before: Before
    variable_genes: Bools | None = None
    pseudotime: Floats | None = None
    seed: int = 0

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
        labels = self.labels[cells]
        labels = labels if np.any(labels < 0) else renumber(labels)
        return Space(self.embedding[cells], renumber(self.batches[cells]), labels, self.seed)
