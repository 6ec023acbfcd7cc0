"""Label scores on the cells whose labels a method was not given."""

import numpy as np

from scibflow.core.kernels.compiled import Bools
from scibflow.core.kernels.groups import (
    adjusted_rand_index,
    contingency,
    normalized_mutual_information,
)
from scibflow.metrics.inputs import MetricInput

FEWEST_CELLS = 20


def on_cells(inputs: MetricInput, marked: Bools) -> dict[str, float]:
    """Return `nmi`, `ari` and `asw_label` over the marked cells; nothing if they are too few.

    Neighbours and clusters are those of all cells, so the scores compare with the usual ones.
    """
    space = inputs.labelled
    cells = marked[inputs.labelled_cells]
    if cells.sum() < FEWEST_CELLS:
        return {}
    table = contingency(space.labels[cells], space.clusterings[space.best_resolution][cells])
    scores = {"nmi": normalized_mutual_information(table), "ari": adjusted_rand_index(table)}
    if not inputs.is_graph and (sampled := cells & space.sampled).any():
        # Very large data is sampled unevenly over the labels.
        weights = space.label_sizes / np.bincount(space.labels, space.sampled)
        widths = space.silhouettes.by_label[sampled]
        mean = np.average(widths, weights=weights[space.labels[sampled]])
        scores["asw_label"] = float(mean + 1) / 2
    return scores
