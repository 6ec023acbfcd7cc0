"""What a method must give back, and the part of it that is kept."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import embed_expression, variable_genes_per_batch
from scibflow.core.slots import batches_of, graph_from, stored_values
from scibflow.pipeline import store
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.records import Run
from scibflow.pipeline.running.logs import Failure


def checked_output(
    result: Any, cells: pd.DataFrame, genes: pd.DataFrame, run: Run, layout: Layout, threads: int
) -> AnnData:
    """Return the outputs in `obsm` or `obsp`, with cells and genes restored to order by name."""
    rows, outputs = rows_of(result, cells.index), run.method.manifest.outputs
    output = AnnData(obs=cells[[]])
    if "state" in result.uns and not run.start:
        output.uns["state"] = result.uns["state"]
    with use_threads(threads):
        if "embedding" in outputs:
            embedding = np.asarray(_finite(result.obsm.get("embedding"), "obsm['embedding']"))
            embedding = embedding[rows].astype(np.float32)
            # Scores depend on the size, so it is the same for all.
            if run.dimensions and embedding.shape[1] > run.dimensions:
                embedding = pca(Matrix.of(embedding), run.dimensions).scores
            output.obsm["embedding"] = embedding
        if "graph" in outputs:
            graph = _finite(result.obsp.get("connectivities"), "obsp['connectivities']")
            output.obsp["graph"] = graph_from(graph, "The graph")[rows][:, rows]
        if "expression" in outputs:
            columns = _positions(result.var_names, genes.index, "genes")
            matrix = Matrix.of(_finite(result.X, "X")).columns(columns)
            # Dispersion divides by the mean, so it cannot choose among centred genes.
            chosen = genes["highly_variable"].to_numpy() if run.scaling == "scaled" else None
            size = run.size_of("expression")
            output.obsm["expression"] = embed_expression(matrix, size, chosen)[rows]
            if not run.reference:
                before = store.read_h5ad(layout.before_of(run.task)).uns["variable_genes"]
                batches = batches_of(cells.loc[result.obs_names], "batch").codes
                like = before[run.features]
                output.uns["variable_genes"] = variable_genes_per_batch(matrix, batches, like)
    return output


def rows_of(result: Any, cells: pd.Index) -> np.ndarray:
    if not isinstance(result, AnnData):
        raise Failure(f"the method returned {type(result).__name__}, not an AnnData")
    return _positions(result.obs_names, cells, "cells")


def _positions(returned: pd.Index, expected: pd.Index, what: str) -> np.ndarray:
    n_lost = (~expected.isin(returned)).sum()
    if n_lost or len(returned) != len(expected):
        raise Failure(
            f"the method returned {len(returned)} {what} for {len(expected)}, and lost {n_lost}"
        )
    return returned.get_indexer(expected)


def _finite(values: Any, where: str) -> Any:
    if values is None or not np.prod(values.shape):
        raise Failure(f"the method returned nothing in {where}")
    if not np.isfinite(stored_values(values)).all():
        raise Failure(f"the method returned NaN or infinity in {where}")
    return values
