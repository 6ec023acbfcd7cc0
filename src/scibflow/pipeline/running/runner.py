"""Calling one method, and measuring what the call costs."""

import random
import resource
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from threadpoolctl import threadpool_limits

from scibflow.core.errors import require
from scibflow.pipeline.plugin import MethodSettings
from scibflow.pipeline.records.run import Run
from scibflow.pipeline.running import mapping
from scibflow.pipeline.running.foreign import run_elsewhere
from scibflow.pipeline.running.inputs import method_input
from scibflow.pipeline.running.outputs import checked_output
from scibflow.pipeline.storage import store
from scibflow.pipeline.storage.content import ContentDigests
from scibflow.pipeline.storage.layout import Layout


def run_method(run: Run, layout: Layout, threads: int) -> AnnData:
    """Return the run's outputs in the task's cell order, with its cost in `uns["usage"]`."""
    manifest = run.method.manifest
    adata, cells, genes = method_input(run, layout)
    given_labels = adata.obs["label"].reindex(cells.index) if run.labels else None
    seconds = 0.0
    if run.start:
        start = store.read_h5ad(layout.output(run.start))
        adata.uns["state"] = start.uns["state"]
        seconds = start.uns["usage"]["seconds"]
    settings = MethodSettings(
        dimensions=max(1, min(run.size_of("embedding"), min(adata.shape) - 1)),
        seed=run.seed,
        threads=threads,
        scale=run.scaling == "scaled" and manifest.scales_itself,
    )
    function = _load_function(run, layout)

    random.seed(run.seed)
    np.random.seed(run.seed)  # noqa: NPY002  (third-party methods draw from the global state)
    with threadpool_limits(threads):
        began = time.perf_counter()
        if run.reference and manifest.maps:
            result = mapping.map_with(function, adata, cells["label"], run, settings)
        else:
            result = function(adata, settings, **run.parameters)
        seconds += time.perf_counter() - began
    usage = {"seconds": seconds, "peak_mb": peak_mb(), "threads": threads}
    del adata  # memory is short at a million cells

    if run.reference:
        output = mapping.calls_of(result, cells, genes, run, layout, threads)
    else:
        output = checked_output(result, cells, genes, run, layout, threads)
        if given_labels is not None:
            output.obs["withheld"] = given_labels.isna() & cells["label"].notna()
            usage["wrong_share"] = _wrong_share(given_labels, cells["label"])
    output.uns["usage"] = usage
    return output


def peak_mb() -> float:
    """Return the most memory that this process has held, plus that of its largest child."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(resource.getrusage(who).ru_maxrss for who in processes) * bytes_per_unit / 1e6


def _load_function(run: Run, layout: Layout) -> Callable[..., AnnData]:
    method = run.method
    # Otherwise new code's result would be stored under the old code's name.
    require(
        method.digest(ContentDigests.read(layout.content_digests)).code == run.method_digest.code,
        "its code or packages have changed since the workflow started. Run it again.",
    )
    if method.conda_file or method.script.suffix == ".R":
        return partial(run_elsewhere, method, layout.run_folder(run))
    sys.path.insert(0, str(method.script.parent))  # for the script's own helper modules
    name = "map_query" if run.reference and method.manifest.maps else "integrate"
    return runpy.run_path(str(method.script))[name]


def _wrong_share(given: pd.Series, true: pd.Series) -> float:
    """Return the share of all cells whose given label is not their true one."""
    return (given.notna() & (given.astype(object) != true.astype(object))).mean()
