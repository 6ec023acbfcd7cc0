"""A task: a dataset checked, normalised exactly once, and stored sparse."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow import pp
from scibflow.errors import InputError
from scibflow.kernels.matrix import as_csr
from scibflow.pipeline import sources
from scibflow.pipeline.matrices import LOG, SAMPLE_ROWS
from scibflow.pipeline.records import Task
from scibflow.slots import LARGEST_LOG_VALUE, batches_of, finite, labels_of, numbers_of

FEWEST_VALUES_TO_JUDGE = 1000


def prepare(task: Task) -> tuple[AnnData, list[str]]:
    """Return the task, and the names of the cells dropped for having no expression at all.

    It has log values in `X`, `layers["counts"]` if there are any, and `var["highly_variable"]`.
    """
    dataset, facts = task.dataset, task.facts
    given = sources.load(dataset, task.file, facts)
    values = finite(as_csr(given.X), facts.source)
    present = values != 0
    cells, genes = np.diff(present.indptr) > 0, np.bincount(present.indices, None, given.n_vars) > 0
    del present

    def kept(matrix: Any) -> sparse.csr_array:
        matrix = as_csr(matrix)
        return matrix if cells.all() and genes.all() else matrix[cells][:, genes]

    source_obs = given.obs[cells]
    obs = pd.DataFrame(index=source_obs.index)
    obs["batch"] = batches_of(source_obs, dataset.batch_key).categorical()
    obs["label"] = labels_of(source_obs, dataset.label_key).categorical()
    if dataset.pseudotime_key:
        obs["pseudotime"] = numbers_of(source_obs, dataset.pseudotime_key)
    adata = AnnData(kept(values), obs=obs, var=pd.DataFrame(index=given.var_names[genes]))

    if dataset.assay != "cytof" and dataset.counts == dataset.lognorm == "auto":
        _require_batches_alike(adata, facts.source)
    if "counts" in given.layers:
        adata.layers["counts"] = finite(kept(given.layers["counts"]), str(facts.counts))
    if facts.source_holds != LOG or dataset.assay == "cytof":
        pp.normalize(adata, assay=dataset.assay)
        adata.X = as_csr(adata.X)
    if facts.counts is None:
        adata.layers.pop("counts", None)

    if task.has_one_feature_set:
        adata.var["highly_variable"] = True
    else:
        pp.highly_variable_genes(adata, "batch", n_top_genes=dataset.n_hvg)
    return adata, given.obs_names[~cells].tolist()


def _require_batches_alike(adata: AnnData, source: str) -> None:
    """Refuse a file that joins a raw study to a processed one."""
    logged = {}
    for name, cells in adata.obs.groupby("batch", observed=True).indices.items():
        values = adata.X[cells[:SAMPLE_ROWS]].data
        if len(values) >= FEWEST_VALUES_TO_JUDGE:
            whole = np.mean(values == values.round()) > 0.5
            logged[name] = not whole and values.max() <= LARGEST_LOG_VALUE
    if len(set(logged.values())) > 1:
        log, raw = (next(name for name in logged if logged[name] == kind) for kind in (True, False))
        raise InputError(
            f"{source} holds log-normalised values for the batch {log!r}, but counts for {raw!r}. "
            "Join the batches again from their counts."
        )


def feature_set(task: AnnData, features: str) -> np.ndarray:
    """Mark the genes of `hvg` or `full`."""
    return task.var["highly_variable"].to_numpy() | (features == "full")
