"""Calling each batch's cell types from the other batches."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.voting import majority

VOTERS = 15
# Labels are called from a sample of this many cells, if the data has more.
MOST_REFERENCE_CELLS = 100_000


def called_from_other_batches(points: Floats, labels: Ints, batches: Ints, queries: Ints) -> Ints:
    """Return the commonest label among each query's nearest points in the other batches.

    The points come shuffled, so the first are a random sample.
    """
    reference = np.arange(min(len(points), MOST_REFERENCE_CELLS))
    called = np.full(len(queries), -1)
    for batch in np.unique(batches[queries]):
        own = batches[queries] == batch
        others = reference[batches[reference] != batch]
        if len(others):
            found = nearest(points[others], VOTERS, points[queries[own]])
            called[own], _ = majority(labels[others][found.indices], labels.max() + 1)
    return called
