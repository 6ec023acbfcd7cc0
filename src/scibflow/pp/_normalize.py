"""Normalising the counts of RNA, antibody (ADT) and mass cytometry (CyTOF) assays."""

from typing import Literal, get_args

import numpy as np
from anndata import AnnData
from scipy import sparse

from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.matrix import Matrix, as_csr
from scibflow.core.slots import all_whole, expression_of

Assay = Literal["rna", "adt", "cytof"]
COUNTS_PER_CELL = 10_000


def normalize(
    adata: AnnData, *, assay: Assay = "rna", layer: str | None = None, copy: bool = False
) -> AnnData | None:
    """Normalise counts, and put the result in `X`.

    Parameters
    ----------
    adata
        Cells x features, with counts in `X` or in `layer`.
    assay
        "rna" scales each cell to 10,000 counts and takes log1p. "adt" takes a centred log-ratio
        per cell, as Seurat defines it. "cytof" takes a z-score per marker.
    layer
        The layer of counts to read in place of `X`.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `X`
        The normalised values: sparse, but dense for "cytof".
    `layers["counts"]`
        The counts, if they were in `X` and there is no such layer yet.
    `uns["normalize"]`
        The assay.
    """
    require_choice("assay", assay, get_args(Assay))
    counts = as_csr(expression_of(adata, layer))
    marked_as_normalised = layer is None and ("normalize" in adata.uns or "log1p" in adata.uns)
    require(
        not marked_as_normalised or all_whole(counts.data),
        'X has been normalised already. To start again from the counts, pass `layer="counts"`.',
    )
    values = Matrix(counts).scaled().dense() if assay == "cytof" else _log_normalize(counts, assay)

    adata = adata.copy() if copy else adata
    if layer is None and "counts" not in adata.layers:
        adata.layers["counts"] = adata.X
    adata.uns["normalize"] = {"assay": assay}  # also makes a view own its data, before X is set
    adata.X = values
    return adata if copy else None


def _log_normalize(counts: sparse.csr_array, assay: Assay) -> sparse.csr_matrix:
    """Return log(1 + count / the cell's size factor)."""
    require(counts.data.min(initial=0) >= 0, "Counts cannot be negative; is the data scaled?")
    if assay == "rna":
        size_factors = counts.sum(axis=1, dtype=np.float64) / COUNTS_PER_CELL
    else:  # the geometric mean of 1 + count
        size_factors = np.exp(counts.log1p().mean(axis=1, dtype=np.float64))
    divisors = np.where(size_factors > 0, size_factors, 1).astype(np.float32)
    values = sparse.csr_matrix(counts, copy=True)  # scanpy 1.11 cannot take sparse arrays
    values.data /= np.repeat(divisors, np.diff(values.indptr))
    np.log1p(values.data, out=values.data)
    return values
