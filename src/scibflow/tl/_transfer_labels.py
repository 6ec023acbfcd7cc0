"""Completing partial cell-type labels from the nearest labelled cells."""

import numpy as np
from anndata import AnnData

from scibflow.core.checks import require_counts
from scibflow.core.errors import require
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.voting import majority
from scibflow.core.slots import Groups, embedding_of, labels_of


def transfer_labels(
    adata: AnnData,
    label_key: str,
    *,
    use_rep: str = "X_stacas",
    n_neighbors: int = 20,
    key_added: str = "transferred_label",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Give each unlabelled cell the commonest label of its nearest labelled cells.

    Parameters
    ----------
    adata
        Cells of which some are labelled.
    label_key
        The `obs` column of labels. A missing value, "unknown" or "multi" counts as no label.
    use_rep
        The embedding in `obsm` in which to find neighbours.
    n_neighbors
        The number of labelled cells that vote. A tie goes to the label of the nearer cell.
    key_added
        The name of the new column.
    n_jobs
        The number of threads; by default, one for each core.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obs[key_added]`
        A label for every cell. Labelled cells keep their own.
    `obs[key_added + "_confidence"]`
        The winner's share of the vote, or 1 for a cell that kept its label.
    """
    require_counts(n_neighbors=n_neighbors)
    embedding = embedding_of(adata, use_rep)
    codes, names = labels_of(adata.obs, label_key, also_unknown=["multi"])
    known = codes >= 0
    require(known.any(), f"The column {label_key!r} labels no cell.")
    with use_threads(n_jobs):
        voters = nearest(embedding[known], n_neighbors, queries=embedding[~known]).indices
    confidence = np.ones(adata.n_obs)
    codes[~known], confidence[~known] = majority(codes[known][voters], len(names))

    adata = adata.copy() if copy else adata
    adata.obs[key_added] = Groups(codes, names).categorical()
    adata.obs[f"{key_added}_confidence"] = confidence
    return adata if copy else None
