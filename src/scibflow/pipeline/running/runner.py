"""Running one method: what it may see, and what it costs."""

import random
import resource
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from threadpoolctl import threadpool_limits

from scibflow import pp
from scibflow.core.slots import order_by_name
from scibflow.pipeline import store
from scibflow.pipeline.data.cells import stored_name
from scibflow.pipeline.data.sources import read_embedding
from scibflow.pipeline.data.task import choose_genes, counts_of, feature_set, read_task
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.records import Run, Settings
from scibflow.pipeline.running import mapping
from scibflow.pipeline.running.foreign import run_elsewhere
from scibflow.pipeline.running.outputs import checked_output


def run_method(run: Run, layout: Layout, threads: int) -> AnnData:
    """Return the run's outputs in the task's cell order, with its cost in `uns["usage"]`."""
    task, manifest = read_task(run.task, layout), run.method.manifest
    if run.reference:
        known = task[task.obs["batch"].isin(run.reference)].copy()
        choose_genes(known, run.task)
        task.var = known.var
        task.obs["label"] = task.obs["label"].where(task.obs_names.isin(known.obs_names))
        del known
    adata = _method_input(task, run)
    cells, genes = task.obs, task.var.loc[feature_set(task, run.features)]
    del task  # the method's input is a copy, and memory is short at a million cells
    if run.start:
        adata.uns["state"] = (start := store.read_h5ad(layout.output(run.start))).uns["state"]
    given = adata.obs["label"].reindex(cells.index) if run.labels else None
    size = max(1, min(run.size_of("embedding"), min(adata.shape) - 1))
    settings = Settings(size, run.seed, threads, run.scaling == "scaled" and manifest.scales_itself)
    function = _function(run, layout)

    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002  (third-party methods draw from the global state)
    with threadpool_limits(threads):
        began = time.perf_counter()
        if run.reference and manifest.maps:
            result = mapping.map_with(function, adata, cells["label"], run, settings)
        else:
            result = function(adata, settings, **run.parameters)
        seconds = time.perf_counter() - began
    seconds += start.uns["usage"]["seconds"] if run.start else 0
    usage = {"seconds": seconds, "peak_mb": peak_mb(), "threads": threads}
    del adata

    if run.reference:
        output = mapping.calls_of(result, cells, genes, run, layout, threads)
    else:
        output = checked_output(result, cells, genes, run, layout, threads)
    if given is not None and not run.reference:
        true = cells["label"].astype(object)
        output.obs["withheld"] = given.isna() & true.notna()
        usage["wrong_share"] = (given.notna() & (given.astype(object) != true)).mean()
    output.uns["usage"] = usage
    return output


def _method_input(task: AnnData, run: Run) -> AnnData:
    """Copy out what the method may see, in an order that says nothing of batches or labels."""
    manifest, order = run.method.manifest, order_by_name(task.obs_names)
    obs = task.obs.iloc[order]
    if manifest.reads == "obsm":
        values = read_embedding(run.task, run.parameters["key"], task.obs["row"])
        return AnnData(values[order], obs[["batch"]].copy())
    genes = feature_set(task, run.features)
    values = counts_of(task) if manifest.reads == "counts" else task.X
    # Third-party code still expects SciPy's matrices, not its arrays.
    values = sparse.csr_matrix((values if genes.all() else values[:, genes])[order])
    seen = ["batch", "depth"] if manifest.reads == "counts" else ["batch"]
    adata = AnnData(values, obs[seen].copy(), task.var.loc[genes, []])
    if run.labels:
        adata.obs["label"] = _damaged_labels(task, run).iloc[order]
    if run.scaling == "scaled" and not manifest.scales_itself:
        pp.scale(adata, "batch")
    return adata


def _damaged_labels(task: AnnData, run: Run) -> pd.Series:
    assert run.labels is not None
    damage = run.labels._asdict()
    damage["coarse_key"] = damage["coarse_key"] and stored_name(damage["coarse_key"])
    return pp.damage_labels(task, "label", **damage, rng=run.seed).cat.remove_unused_categories()


def _function(run: Run, layout: Layout) -> Callable[..., AnnData]:
    method = run.method
    if method.environment_id or method.script.suffix == ".R":
        record = method.environment_id and layout.environment(method.environment_id)
        prefix = Path(record.read_text().strip()) if record else None
        return partial(run_elsewhere, method, prefix, layout.output(run).parent)
    sys.path.insert(0, str(method.script.parent))  # for the script's own helper modules
    name = "map_query" if run.reference and method.manifest.maps else "integrate"
    return runpy.run_path(str(method.script))[name]


def peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(resource.getrusage(who).ru_maxrss for who in processes) * unit / 1e6
