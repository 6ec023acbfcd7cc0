"""Outputs that hold less than their shape suggests."""

import numpy as np
import pandas as pd
from scipy import sparse

from scibflow.metrics.space import GRAPH_NEIGHBORS
from scibflow.pipeline.running.recording import StepFailure

# A spread below this share of the values' size is float32's rounding.
ROUNDING = 1e-5
# Cells that are closer than this share of the embedding's extent are at the same place.
SAME_PLACE = 1e-4
# Enough cells to show how many directions an embedding varies in.
MOST_CELLS = 20_000


def require_spread(embedding: np.ndarray) -> None:
    """Refuse an embedding in which most cells' neighbours would be an arbitrary choice of ties."""
    spreads = np.ptp(embedding, axis=0)
    if (spreads <= ROUNDING * abs(embedding[0])).all():
        raise StepFailure("the output is constant: every cell is at the same point")
    on_grid = np.round((embedding - embedding[0]) / (SAME_PLACE * spreads.max())).astype(np.int32)
    points = pd.util.hash_pandas_object(pd.DataFrame(on_grid), index=False)
    crowds = points.value_counts().loc[lambda sizes: sizes > GRAPH_NEIGHBORS]
    if crowds.sum() > len(embedding) / 2:
        places = "one point" if len(crowds) == 1 else f"{len(crowds)} points"
        raise StepFailure(
            f"the output has collapsed: {crowds.sum()} of {len(embedding)} cells lie on {places}"
        )


def require_edges(graph: sparse.csr_array) -> None:
    n_alone = np.count_nonzero(np.diff(graph.indptr) == 0)
    if n_alone > graph.shape[0] / 2:
        raise StepFailure(f"the graph gives {n_alone} of {graph.shape[0]} cells no neighbour")


def dimensions_in_use(embedding: np.ndarray) -> int:
    """Return the number of directions in which the cells differ. Padding and copies add none."""
    sample = embedding[:: len(embedding) // MOST_CELLS + 1].astype(float)
    return int(np.linalg.matrix_rank(sample - sample.mean(axis=0), rtol=ROUNDING))
