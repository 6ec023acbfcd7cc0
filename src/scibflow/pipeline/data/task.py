"""A task: a dataset checked, normalised exactly once, and stored sparse."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow import pp
from scibflow.core.errors import InputError
from scibflow.core.kernels.matrix import Matrix, as_csr
from scibflow.core.kernels.threads import blocks
from scibflow.core.slots import batches_of, finite
from scibflow.pipeline.data import sources
from scibflow.pipeline.data.cells import in_subsample, stored_name
from scibflow.pipeline.data.formats import shared_genes
from scibflow.pipeline.data.matrices import (
    COUNTS,
    LOG,
    SAMPLE_ROWS,
    SCALED,
    choose_matrices,
    kind_of_values,
)
from scibflow.pipeline.records.task import Task
from scibflow.pipeline.storage import store
from scibflow.pipeline.storage.content import ContentDigests
from scibflow.pipeline.storage.layout import Layout

FEWEST_VALUES_TO_JUDGE, VALUES_AT_ONCE = 1000, 20_000_000
# Whole counts below this come back exactly from their float32 logarithms, so they are not stored.
RECOVERABLE_BELOW = 2**15


def prepare(task: Task, layout: Layout) -> None:
    """Store the log values, `var["highly_variable"]`, and the counts or what recovers them."""
    dataset, cells = task.dataset, store.read_h5ad(layout.cells(task.data_id, task.columns_id)).obs
    adata, holds = _load(task, cells)
    task.files.require_unchanged(ContentDigests.read(layout.content_digests))
    adata, dropped = _without_empty(adata)
    if dataset.assay != "cytof" and dataset.counts == dataset.lognorm == "auto":
        _require_batches_alike(adata)
    if task.summary.has_counts:
        counts = adata.X if holds == COUNTS else adata.layers["counts"]
        adata.obs["depth"] = counts @ np.ones(adata.n_vars, np.float32)
    if holds == COUNTS and not _recoverable(adata.X):
        adata.layers["counts"] = adata.X.copy()
    if dataset.assay == "cytof":
        pp.normalize(adata, assay="cytof")
        adata.X = as_csr(adata.X)
        del adata.layers["counts"]
    elif holds != LOG:
        _normalize_in_place(adata.X, dataset.assay)
    choose_genes(adata, task)
    store.write_json({"cells": dropped}, layout.dropped_cells(task.data_id))
    store.write_h5ad(adata, layout.task(task.data_id))


def read_cells(task: Task, layout: Layout) -> pd.DataFrame:
    """Return the task's cells, with `batch`, `label`, and what else the config names."""
    cells = store.read_h5ad(layout.cells(task.data_id, task.columns_id)).obs
    no_labels = pd.Categorical([None] * len(cells), [""])
    cells["label"] = cells[stored_name(task.label_key)] if task.label_key else no_labels
    if key := task.dataset.condition_key:
        cells["condition"] = cells[stored_name(key)]
    kept = ~cells.index.isin(store.read_json(layout.dropped_cells(task.data_id))["cells"])
    cells = cells[kept & in_subsample(cells, task.subsample) if task.subsample else kept].copy()
    for key in "batch", "label":
        cells[key] = cells[key].cat.remove_unused_categories()
    return cells


def read_task(task: Task, layout: Layout) -> AnnData:
    """Return the stored task, with its annotations. After a cut, genes are chosen again."""
    adata, cells = store.read_h5ad(layout.task(task.data_id)), read_cells(task, layout)
    if task.subsample:
        adata = _without_empty(adata[cells.index].copy())[0]
    adata.obs = cells.join(adata.obs.filter(["depth"]))
    if task.subsample:
        choose_genes(adata, task)
    return adata


def choose_genes(adata: AnnData, task: Task) -> None:
    if task.has_one_feature_set:
        adata.var["highly_variable"] = True
    else:
        pp.highly_variable_genes(adata, "batch", n_top_genes=task.dataset.n_hvg)


def feature_set(task: AnnData, features: str) -> np.ndarray:
    """Mark the genes of `hvg` or `full`."""
    return task.var["highly_variable"].to_numpy() | (features == "full")


def counts_of(task: AnnData) -> sparse.csr_array:
    if "counts" in task.layers:
        return as_csr(task.layers["counts"])
    counts = as_csr(task.X).expm1()
    factors = task.obs["depth"].to_numpy() / counts.sum(axis=1, dtype=np.float64)
    counts.data = np.rint(counts.data * np.repeat(factors.astype("f"), np.diff(counts.indptr)))
    return counts


def _load(task: Task, cells: pd.DataFrame) -> tuple[AnnData, str]:
    """Return the source matrix in `X`, any other of counts in a layer, and what `X` holds."""
    found: dict[str, list[tuple[sparse.csr_array, pd.Index]]] = {"X": [], "counts": []}
    for part, rows in sources.rows_by_part(task, cells["row"].to_numpy()):
        source, holds, counts = choose_matrices(part, task.dataset)
        wanted = {
            "X": source,
            "counts": counts if task.summary.has_counts and holds != COUNTS else None,
        }
        for slot, name in wanted.items():
            if name:
                values = finite(sources.read_rows(part.matrices[name], rows, as_csr), name)
                found[slot].append((values, part.genes_of(name)))
    genes = shared_genes(own for _, own in found["X"])

    def joined(slot: str) -> sparse.csr_array:
        blocks = [
            v if own.equals(genes) else v[:, own.get_indexer(genes)] for v, own in found[slot]
        ]
        return as_csr(blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr"))

    layers = {"counts": joined("counts")} if found["counts"] else {}
    return AnnData(joined("X"), cells[["batch"]], pd.DataFrame(index=genes), layers=layers), holds


def _without_empty(adata: AnnData) -> tuple[AnnData, list[str]]:
    """Drop the cells and genes with no expression at all, and name those cells."""
    adata.X.eliminate_zeros()
    cells, genes = np.diff(adata.X.indptr) > 0, np.any(Matrix.of(adata.X).moments(), axis=(0, 1))
    if cells.all() and genes.all():
        return adata, []
    return adata[cells, genes].copy(), adata.obs_names[~cells].tolist()


def _recoverable(counts: sparse.csr_array) -> bool:
    pieces = (counts.data[piece] for piece in blocks(counts.nnz, VALUES_AT_ONCE))
    return all(
        piece.max() < RECOVERABLE_BELOW and (piece == piece.round()).all() for piece in pieces
    )


def _normalize_in_place(counts: sparse.csr_array, assay: pp.Assay) -> None:
    """A piece at a time, as a second copy of a million cells may not fit."""
    for rows in blocks(counts.shape[0], max(1, VALUES_AT_ONCE // counts.shape[1])):
        piece = AnnData(counts[rows])
        pp.normalize(piece, assay=assay)
        counts.data[counts.indptr[rows.start] : counts.indptr[rows.stop]] = piece.X.data


def _require_batches_alike(adata: AnnData) -> None:
    """Refuse a file that joins a raw study to a processed one."""
    batches_of(adata.obs, "batch")  # a batch may have been all empty cells
    example: dict[bool, str] = {}
    for name, cells in adata.obs.groupby("batch", observed=True).indices.items():
        values = adata.X[cells[:SAMPLE_ROWS]].data
        if len(values) >= FEWEST_VALUES_TO_JUDGE:
            example.setdefault(kind_of_values(values) in (LOG, SCALED), name)
    if len(example) > 1:
        raise InputError(
            f"The data holds log-normalised values for the batch {example[True]!r}, but counts for "
            f"{example[False]!r}. Join the batches again from their counts."
        )
