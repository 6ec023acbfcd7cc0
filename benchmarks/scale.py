"""Time large simulated jobs on two threads, with the memory that each needs above its input.

python benchmarks/scale.py [NAME ...]
"""

import sys
from collections.abc import Callable
from functools import partial

from anndata import AnnData
from measure import THREADS, in_new_process, row, seconds_and_extra_mb

import scibflow as sf

Work = Callable[[], object]


def cells(n_cells: int, n_genes: int, n_batches: int) -> AnnData:
    adata = sf.datasets.simulate(
        n_cells, n_genes, n_batches=n_batches, n_types=12, depth=n_genes / 4
    )
    sf.pp.normalize(adata)
    del adata.layers["counts"]
    return adata


def coralysis(n_cells: int, n_batches: int, n_runs: int = 50) -> Work:
    adata = cells(n_cells, 2000, n_batches)
    return partial(sf.tl.coralysis, adata, "batch", n_runs=n_runs, n_jobs=THREADS)


def coralysis_mapping() -> Work:
    adata = cells(110_000, 2000, 11)
    known = adata[adata.obs["batch"] == "batch_1"].copy()
    sf.tl.coralysis(known)
    reference = sf.tl.CoralysisReference.from_adata(known, "cell_type")
    return partial(reference.map, adata[adata.obs["batch"] != "batch_1"].copy(), n_jobs=THREADS)


def stacas_atlas() -> Work:
    adata = cells(11_021 + 553_077, 800, 270)
    atlas, new = adata[:11_021].copy(), adata[11_021:].copy()
    sf.tl.stacas(atlas, "batch", features="all", n_comps=50, keep_expression=True)
    return partial(sf.tl.stacas_add, atlas, new, "batch", n_jobs=THREADS)


def stacas_two_batches(n_cells: int) -> Work:
    return partial(sf.tl.stacas, cells(n_cells, 1000, 2), "batch", features="all", n_jobs=THREADS)


def embedded(n_cells: int) -> AnnData:
    adata = cells(n_cells, 1000, 20)
    sf.pp.pca(adata, 30, scale_within="batch")
    return adata


def metrics(n_cells: int) -> Work:
    adata, names = embedded(n_cells), sf.metrics.PANELS["scib"].metrics
    keys = {"batch_key": "batch", "label_key": "cell_type", "metrics": names, "n_jobs": THREADS}
    return partial(sf.metrics.score, adata, "X_pca", **keys)  # type: ignore[arg-type]


CASES: dict[str, Callable[[], Work]] = {
    "coralysis_100k_cells": partial(coralysis, 100_000, 20),
    "coralysis_1m_cells": partial(coralysis, 1_000_000, 20),
    "coralysis_2_runs_20_batches": partial(coralysis, 40_000, 20, 2),
    "coralysis_2_runs_80_batches": partial(coralysis, 160_000, 80, 2),
    "coralysis_map_100k_cells": coralysis_mapping,
    "stacas_265_samples": stacas_atlas,
    "stacas_2x25k_cells": partial(stacas_two_batches, 50_000),
    "stacas_2x250k_cells": partial(stacas_two_batches, 500_000),
    "metrics_100k_cells": partial(metrics, 100_000),
    "metrics_1m_cells": partial(metrics, 1_000_000),
}


def measure(name: str) -> tuple[float, float]:
    return seconds_and_extra_mb(CASES[name]())


if __name__ == "__main__":
    print("| MetricInput | Seconds | MB above the input |\n|---|---|---|")
    for name in sys.argv[1:] or CASES:
        row(name, *in_new_process(measure, name))
