"""Preparing data: normalising, choosing genes, scaling, PCA, and damaging labels."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.core.errors import require, require_choice
from scibflow.core.kernels import pca as pca_kernel
from scibflow.core.kernels.matrix import Matrix, as_csr
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import variable_across_batches
from scibflow.core.slots import Seed, all_whole, batches_of, expression_of, labels_of, order_by_name

__all__ = ["damage_labels", "highly_variable_genes", "normalize", "pca", "scale"]

Assay = Literal["rna", "adt", "cytof"]
COUNTS_PER_CELL = 10_000


def normalize(
    adata: AnnData, *, assay: Assay = "rna", layer: str | None = None, copy: bool = False
) -> AnnData | None:
    """Set `X` from the counts in `X` or in `layer`.

    RNA is scaled to 10,000 per cell and log1p-transformed. ADT takes a centred log-ratio per
    cell, as Seurat defines it. CyTOF takes a z-score per marker. Counts that were in `X` move to
    `layers["counts"]`, unless that layer exists.
    """
    require_choice("assay", assay, get_args(Assay))
    counts = as_csr(expression_of(adata, layer))
    done = layer is None and ("normalize" in adata.uns or "log1p" in adata.uns)
    require(
        not done or all_whole(counts.data),
        'X has been normalised already. To start again from the counts, pass `layer="counts"`.',
    )
    values: Any
    if assay == "cytof":
        values = Matrix(counts).scaled().dense()
    else:
        require(counts.data.min(initial=0) >= 0, "Counts cannot be negative; is the data scaled?")
        if assay == "rna":
            sizes = counts.sum(axis=1, dtype=np.float64) / COUNTS_PER_CELL
        else:
            sizes = np.exp(counts.log1p().mean(axis=1, dtype=np.float64))
        values = sparse.csr_matrix(counts, copy=True)  # scanpy 1.11 cannot take sparse arrays
        values.data /= np.repeat(np.where(sizes > 0, sizes, 1).astype("f"), np.diff(values.indptr))
        np.log1p(values.data, out=values.data)

    adata = adata.copy() if copy else adata
    if layer is None and "counts" not in adata.layers:
        adata.layers["counts"] = adata.X
    adata.uns["normalize"] = {"assay": assay}  # also makes a view own its data, before X is set
    adata.X = values
    return adata if copy else None


def highly_variable_genes(
    adata: AnnData,
    batch_key: str,
    *,
    n_top_genes: int = 2000,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Set `var["highly_variable"]` to scIB's batch-aware choice.

    Genes that are variable in the most batches come first, then those of highest normalised
    dispersion (the `cell_ranger` flavour).
    """
    batches = batches_of(adata.obs, batch_key, fewest=1)
    moments = Matrix.of(expression_of(adata, layer)).moments(batches.codes)
    chosen = variable_across_batches(*moments, n_top_genes)
    adata = adata.copy() if copy else adata
    adata.var["highly_variable"] = np.isin(np.arange(adata.n_vars), chosen)
    return adata if copy else None


def scale(adata: AnnData, batch_key: str, *, copy: bool = False) -> AnnData | None:
    """Replace `X` with a dense z-score of each gene within each batch."""
    values = _scaled_within(adata, batch_key, None).dense()
    adata = adata.copy() if copy else adata
    adata.uns["scale"] = {"batch_key": batch_key}  # also makes a view own its data
    adata.X = values
    return adata if copy else None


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
    """Set `obsm["X_" + key_added]` to the PCs of all genes, or as many as the shape allows.

    `scale_within` names an `obs` column within whose groups genes are z-scored first; a sparse
    matrix stays sparse.
    """
    with use_threads(n_jobs):
        scores = pca_kernel.pca(_scaled_within(adata, scale_within, layer), n_comps).scores
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = scores
    return adata if copy else None


def damage_labels(
    adata: AnnData,
    label_key: str,
    *,
    unknown: float = 0.15,
    shuffled: float = 0.2,
    neighbour: float = 0,
    coarse: float = 0,
    coarse_key: str | None = None,
    rng: Seed = 0,
) -> pd.Series:
    """Return the labels with shares of all cells damaged; no cell is damaged twice.

    Parameters
    ----------
    unknown, shuffled
        The share that loses its label, and the share of those still labelled whose labels are
        permuted among them. Some get their own label back.
    neighbour
        The share that takes the label whose mean of `X` correlates best with its own label's.
    coarse, coarse_key
        The share that takes its label from that column of broader ones.
    """
    shares = unknown, shuffled, neighbour, coarse
    require(all(0 <= share <= 1 for share in shares), "Shares must be between 0 and 1.")
    require(coarse_key or not coarse, "`coarse` needs a `coarse_key`.")
    generator, labels = np.random.default_rng(rng), labels_of(adata.obs, label_key)
    order, true = generator.permutation(order_by_name(adata.obs_names)), labels.codes.copy()
    n_unknown, *others = (round(share * adata.n_obs) for share in shares)
    labels.codes[order[:n_unknown]] = -1
    mixed, moved, broad, _ = np.split(order[labels.codes[order] >= 0], np.cumsum(others))
    labels.codes[mixed] = generator.permutation(labels.codes[mixed])
    if len(moved):
        means = Matrix.of(expression_of(adata, None)).moments(true + 1)[0][1:]
        likeness = np.nan_to_num(np.corrcoef(means)) - 3 * np.eye(len(means))
        labels.codes[moved] = likeness.argmax(axis=1)[true[moved]]
    damaged = pd.Series(labels.categorical(), index=adata.obs_names, name=label_key)
    if len(broad):
        damaged = damaged.astype(object)
        damaged.iloc[broad] = labels_of(adata.obs, coarse_key).categorical()[broad]
    return damaged.astype("category")


def _scaled_within(adata: AnnData, key: str | None, layer: str | None) -> Matrix:
    matrix = Matrix.of(expression_of(adata, layer))
    return matrix if key is None else matrix.scaled(batches_of(adata.obs, key, fewest=1).codes)
