"""Scaling genes within batches."""

from anndata import AnnData

from scibflow.core.kernels.matrix import Matrix
from scibflow.core.slots import batches_of, expression_of


def scale(adata: AnnData, batch_key: str, *, copy: bool = False) -> AnnData | None:
    """Replace `X` with a dense z-score of each gene within each batch.

    Parameters
    ----------
    adata
        Log-normalised cells x genes.
    batch_key
        The `obs` column of batches.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `X`
        The z-scores, which are 0 where a gene is constant within a batch.
    `uns["scale"]`
        The batch key.
    """
    values = scaled_expression(adata, within=batch_key, layer=None).dense()
    adata = adata.copy() if copy else adata
    adata.uns["scale"] = {"batch_key": batch_key}  # also makes a view own its data
    adata.X = values
    return adata if copy else None


def scaled_expression(adata: AnnData, *, within: str | None, layer: str | None) -> Matrix:
    """Return `X` or a layer, z-scored within the groups of an `obs` column if one is named."""
    matrix = Matrix.of(expression_of(adata, layer))
    if within is None:
        return matrix
    return matrix.scaled(batches_of(adata.obs, within, fewest=1).codes)
