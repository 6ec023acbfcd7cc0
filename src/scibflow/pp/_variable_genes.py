"""Choosing highly variable genes across batches."""

import numpy as np
from anndata import AnnData

from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.variable_genes import variable_across_batches
from scibflow.core.slots import batches_of, expression_of


def highly_variable_genes(
    adata: AnnData,
    batch_key: str,
    *,
    n_top_genes: int = 2000,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Mark the genes that are highly variable within batches, as scIB chooses them.

    Genes that are variable in the most batches come first, then those of highest normalised
    dispersion (the `cell_ranger` flavour).

    Parameters
    ----------
    adata
        Log-normalised cells x genes.
    batch_key
        The `obs` column of batches.
    n_top_genes
        How many genes to mark.
    layer
        The layer to read in place of `X`.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `var["highly_variable"]`
        Whether the gene was chosen.
    """
    batches = batches_of(adata.obs, batch_key, fewest=1)
    means, variances = Matrix.of(expression_of(adata, layer)).moments(batches.codes)
    chosen = variable_across_batches(means, variances, n_top_genes)
    adata = adata.copy() if copy else adata
    adata.var["highly_variable"] = np.isin(np.arange(adata.n_vars), chosen)
    return adata if copy else None
