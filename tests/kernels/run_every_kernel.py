"""Run every kernel through the library, and print a JSON record of what came out.

`test_compiled.py` starts this in new processes. With `--backwards` the steps run in reverse order.
"""

import hashlib
import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from numba.extending import is_jitted

import scibflow as sf
from scibflow.core.kernels import neighbors


def cells():
    adata = sf.datasets.simulate(900, 300, n_types=4, batch_effect=0.2, type_effect=0.7, rng=1)
    sf.pp.normalize(adata)
    return adata


def coralysis_and_mapping():
    adata, query = cells()[:600].copy(), cells()[600:].copy()
    sf.tl.coralysis(adata, "batch", n_runs=4)
    sf.tl.CoralysisReference.from_adata(adata, "cell_type").map(query)
    return np.vstack([adata.obsm["X_coralysis"], query.obsm["X_coralysis"]])


def coralysis_l2():
    adata = sf.tl.coralysis(cells(), "batch", n_runs=2, penalty="l2", scale=True, copy=True)
    return adata.obsm["X_coralysis"]


def stacas():
    adata = sf.tl.stacas(cells(), "batch", label_key="cell_type", features=200, copy=True)
    return adata.obsm["X_stacas"]


def metrics():
    adata = sf.pp.pca(cells(), 20, copy=True)
    adata.obs["time"] = adata.obsm["X_pca"][:, 0]
    adata.obs["condition"] = np.arange(adata.n_obs) % 2
    scores = sf.metrics.score(
        adata,
        "X_pca",
        batch_key="batch",
        label_key="cell_type",
        pseudotime_key="time",
        condition_key="condition",
        metrics=list(sf.metrics.METRICS),
    )
    return scores.to_numpy()


def labels():
    adata = sf.pp.pca(cells(), 20, copy=True)
    markers = {"first": adata.var_names[:5].tolist(), "second": adata.var_names[5:10].tolist()}
    sf.tl.label_by_markers(adata, markers, threshold=0.5)
    sf.tl.transfer_labels(adata, "marker_label", use_rep="X_pca")
    return adata.obs["transferred_label_confidence"].to_numpy()


def many_neighbours():
    return neighbors.nearest(np.random.default_rng(0).normal(size=(500, 10)), 300).distances


def approximate_neighbours():
    limits = neighbors.EXACT_UP_TO, neighbors.CANDIDATES
    neighbors.EXACT_UP_TO, neighbors.CANDIDATES = 1000, 600
    found = neighbors.nearest(np.random.default_rng(0).normal(size=(2000, 10)), 10)
    neighbors.EXACT_UP_TO, neighbors.CANDIDATES = limits
    return found.distances


def kernels():
    """Find every function in the package that is compiled and kept on disk."""
    found = {}
    for module in pkgutil.walk_packages(sf.__path__, "scibflow."):
        # Some of the other modules need optional packages.
        if "@kernel" in Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8"):
            for value in vars(import_module(module.name)).values():
                if is_jitted(value) and value.stats.cache_path:
                    found[f"{value.__module__}.{value.__name__}"] = value
    return found


if __name__ == "__main__":
    steps = [
        coralysis_and_mapping,
        coralysis_l2,
        stacas,
        metrics,
        labels,
        many_neighbours,
        approximate_neighbours,
    ]
    if "--backwards" in sys.argv:
        steps.reverse()
    outputs = {step.__name__: hashlib.sha256(step().tobytes()).hexdigest() for step in steps}
    stats = {name: kernel.stats for name, kernel in kernels().items()}
    record = {
        "outputs": outputs,
        "kernels": sorted(stats),
        "compiled": sorted(name for name in stats if stats[name].cache_misses),
        "loaded": sorted(name for name in stats if stats[name].cache_hits),
    }
    print(json.dumps(record))
