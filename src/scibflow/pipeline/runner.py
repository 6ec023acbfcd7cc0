"""Running one method: what it may see, and what it must give back."""

import random
import runpy
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from threadpoolctl import threadpool_limits

from scibflow import pp
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.pca import pca
from scibflow.kernels.threads import use_threads
from scibflow.kernels.variable_genes import embed_expression, variable_genes_per_batch
from scibflow.pipeline.jobs import peak_mb
from scibflow.pipeline.manifest import SCRIPT
from scibflow.pipeline.records import Run
from scibflow.pipeline.task import feature_set
from scibflow.slots import batches_of, graph_from, order_by_name, stored_values


@dataclass(frozen=True)
class Settings:
    """A method's second argument. `scale` asks one that scales itself to z-score per batch."""

    dimensions: int
    seed: int
    threads: int
    scale: bool

    def as_keywords(self) -> dict[str, Any]:
        """Return the settings as `scibflow.tl` names them."""
        return {
            "n_comps": self.dimensions,
            "rng": self.seed,
            "n_jobs": self.threads,
            "scale": self.scale,
        }


class BadOutput(Exception):
    """The method returned something that cannot be scored."""


def run_method(task: AnnData, run: Run, threads: int) -> AnnData:
    """Return the run's outputs in `obsm` or `obsp`, in the task's cell order, and its cost."""
    manifest = run.method.manifest
    adata = _method_input(task, run)
    genes = adata.var_names.copy()
    size = max(1, min(run.size_of("embedding"), min(adata.shape) - 1))
    scale = run.scaling == "scaled" and manifest.scales_itself
    sys.path.insert(0, str(run.method.folder))  # for the script's own helper modules
    integrate = runpy.run_path(str(run.method.folder / SCRIPT))["integrate"]

    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002  (third-party methods draw from the global state)
    with threadpool_limits(threads):
        start = time.perf_counter()
        result = integrate(adata, Settings(size, run.seed, threads, scale), **run.parameters)
        seconds = time.perf_counter() - start
    output = AnnData(obs=task.obs[[]])
    output.uns["usage"] = {"seconds": seconds, "peak_mb": peak_mb(), "threads": threads}

    if not isinstance(result, AnnData):
        raise BadOutput(f"the method returned {type(result).__name__}, not an AnnData")
    rows = _positions(result.obs_names, task.obs_names, "cells")
    if "embedding" in manifest.outputs:
        embedding = np.asarray(_finite(result.obsm.get("embedding"), "obsm['embedding']"))
        embedding = embedding[rows].astype(np.float32)
        if run.dimensions and embedding.shape[1] > run.dimensions:
            with use_threads(threads):  # scores depend on the size, so it is the same for all
                embedding = pca(Matrix.of(embedding), run.dimensions).scores
        output.obsm["embedding"] = embedding
    if "graph" in manifest.outputs:
        graph = _finite(result.obsp.get("connectivities"), "obsp['connectivities']")
        output.obsp["graph"] = graph_from(graph, "The graph")[rows][:, rows]
    if "expression" in manifest.outputs:
        columns = _positions(result.var_names, genes, "genes")
        matrix = Matrix.of(_finite(result.X, "X")).rows(rows).columns(columns)
        with use_threads(threads):
            _store_expression(output, matrix, task, run)
    return output


def _method_input(task: AnnData, run: Run) -> AnnData:
    """Copy out what the method may see, in an order that says nothing of batches or labels."""
    manifest = run.method.manifest
    cells, genes = order_by_name(task.obs_names), feature_set(task, run.features)
    values = task.layers["counts"] if manifest.reads == "counts" else task.X
    # Third-party code still expects SciPy's matrices, not its arrays.
    values = sparse.csr_matrix((values if genes.all() else values[:, genes])[cells])
    obs = task.obs.iloc[cells][["batch", "label"]].copy()
    adata = AnnData(values, obs=obs, var=task.var.loc[genes, []])
    if damage := run.labels:
        adata.obs["label"] = pp.damage_labels(adata, "label", **dict(damage), rng=run.seed)
    else:
        del adata.obs["label"]
    if run.scaling == "scaled" and not manifest.scales_itself:
        pp.scale(adata, "batch")
    return adata


def _store_expression(output: AnnData, matrix: Matrix, task: AnnData, run: Run) -> None:
    """Keep only what the metrics need: the PCs, and each batch's variable genes."""
    genes = feature_set(task, run.features)
    # Dispersion divides by the mean, so it cannot choose among centred genes.
    chosen = feature_set(task, "hvg")[genes] if run.scaling == "scaled" else None
    output.obsm["expression"] = embed_expression(matrix, run.size_of("expression"), chosen)
    batches = batches_of(task.obs, "batch").codes
    before = variable_genes_per_batch(Matrix.of(task.X).columns(np.flatnonzero(genes)), batches)
    output.uns["variable_genes"] = variable_genes_per_batch(matrix, batches, like=before)


def _positions(returned: pd.Index, expected: pd.Index, what: str) -> np.ndarray:
    n_lost = (~expected.isin(returned)).sum()
    if n_lost or len(returned) != len(expected):
        raise BadOutput(
            f"the method returned {len(returned)} {what} for {len(expected)}, and lost {n_lost}"
        )
    return returned.get_indexer(expected)


def _finite(values: Any, where: str) -> Any:
    if values is None or not np.prod(values.shape):
        raise BadOutput(f"the method returned nothing in {where}")
    if not np.isfinite(stored_values(values)).all():
        raise BadOutput(f"the method returned NaN or infinity in {where}")
    return values
