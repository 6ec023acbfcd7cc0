"""What the metrics keep of an expression matrix, before integration and after."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.genes import cell_cycle_genes
from scibflow.kernels.compiled import Bools, Floats, Ints
from scibflow.kernels.groups import members
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.metrics.regression import (
    MOST_COMPONENTS,
    explained_by_groups,
    explained_by_scores,
    leading_components,
)
from scibflow.kernels.pca import pca
from scibflow.kernels.variable_genes import normalized_dispersion, top_genes

GENES_FOR_OVERLAP = 500
FEWEST_GENES_PER_PHASE = 5
# Scores are taken against control genes of like expression, which a small panel lacks.
FEWEST_GENES_FOR_CONTROLS = 200
# Two scores and an intercept explain three cells completely.
FEWEST_CELLS_FOR_CELL_CYCLE = 4


def variable_genes_per_batch(matrix: Matrix, batches: Ints, like: Bools | None = None) -> Bools:
    """Mark each batch's top genes (batches x genes): as many as in `like`, if that is given."""
    dispersions = list(map(normalized_dispersion, *matrix.moments(batches)))
    half = np.isfinite(dispersions).sum(axis=1) // 2
    counts = np.minimum(half, GENES_FOR_OVERLAP) if like is None else like.sum(axis=1)
    return np.array(list(map(top_genes, dispersions, counts)))


def batch_variance(matrix: Matrix, batches: Ints) -> float:
    return explained_by_groups(_components(matrix), batches)


def cell_cycle_effect(
    matrix: Matrix, genes: pd.Index, batches: Ints
) -> tuple[Floats, Floats] | tuple[None, None]:
    """Return each cell's S and G2/M scores, and the variance that they explain in each batch."""
    phases = cell_cycle_genes(genes)
    if len(genes) < FEWEST_GENES_FOR_CONTROLS or any(
        found.sum() < FEWEST_GENES_PER_PHASE for found in phases.values()
    ):
        return None, None
    from scanpy.tools import score_genes_cell_cycle  # scanpy is slow to import

    scores, variances = np.zeros((len(batches), 2)), np.zeros(batches.max() + 1)
    for batch, cells in enumerate(members(batches)):
        if len(cells) >= FEWEST_CELLS_FOR_CELL_CYCLE:
            part = matrix.rows(cells)
            adata = AnnData(sparse.csr_matrix(part.values))
            names = adata.var_names
            score_genes_cell_cycle(
                adata, s_genes=names[phases["S"]], g2m_genes=names[phases["G2/M"]]
            )
            scores[cells] = adata.obs[["S_score", "G2M_score"]]
            variances[batch] = explained_by_scores(_components(part), scores[cells])
    return scores, variances


def _components(matrix: Matrix) -> Floats:
    return leading_components(pca(matrix, MOST_COMPONENTS).scores)
