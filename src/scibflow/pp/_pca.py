"""Principal components of an AnnData."""

from anndata import AnnData

from scibflow.core.kernels import pca as pca_kernel
from scibflow.core.kernels.threads import use_threads
from scibflow.pp._scale import scaled_expression


def pca(
    adata: AnnData,
    n_comps: int = 50,
    *,
    scale_within: str | None = None,
    layer: str | None = None,
    key_added: str = "pca",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Compute the cells' principal components, without making a sparse matrix dense.

    Parameters
    ----------
    adata
        Cells x genes. Every gene is used, so subset to highly variable ones first.
    n_comps
        The number of components; fewer come back if the data's shape allows no more.
    scale_within
        An `obs` column within whose groups each gene is z-scored first.
    layer
        The layer to read in place of `X`.
    key_added
        The name of the result, after "X_".
    n_jobs
        The number of threads; by default, one for each core.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obsm["X_" + key_added]`
        The cells' coordinates.
    """
    with use_threads(n_jobs):
        matrix = scaled_expression(adata, within=scale_within, layer=layer)
        scores = pca_kernel.pca(matrix, n_comps).scores
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = scores
    return adata if copy else None
