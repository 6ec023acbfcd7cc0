"""Time the `scib` panel beside scib (both without kBET) or scib-metrics, on two threads.

    SCIBFLOW_TEST_DATA=... python benchmarks/against_peers.py scib            # after `make scib`
    SCIBFLOW_TEST_DATA=... python benchmarks/against_peers.py scib-metrics    # with faiss-cpu

Each side starts from the expression and one embedding. Compilation is left out for both.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import numpy as np
from measure import THREADS, best_seconds, row
from scale import cells

import scibflow as sf

KEYS: dict[str, Any] = {"batch_key": "batch", "label_key": "cell_type"}


def datasets(large: bool) -> Iterator[tuple[str, anndata.AnnData]]:
    folder = Path(os.environ["SCIBFLOW_TEST_DATA"])
    for task in "pancreas", "ifnb_unshared":
        adata = anndata.read_h5ad(folder / "data" / f"{task}.h5ad")
        sf.pp.normalize(adata)
        reference = anndata.read_h5ad(folder / "reference" / f"{task}.h5ad")
        adata.obsm["X_scored"] = reference.obsm["r_stacas"]
        yield task, adata
    if large:
        adata = cells(50_000, 2000, 5)
        sf.pp.pca(adata, 30, scale_within="batch", key_added="scored")
        yield "simulated", adata


def scib_metrics(adata: anndata.AnnData) -> None:
    import faiss
    from scib_metrics.benchmark import Benchmarker
    from scib_metrics.nearest_neighbors import NeighborsResults

    def exact_search(points: np.ndarray, k: int) -> Any:
        points = np.ascontiguousarray(points, dtype=np.float32)
        squares, indices = faiss.knn(points, points, k)
        return NeighborsResults(indices, np.sqrt(squares.clip(0)))

    peer = Benchmarker(adata, *KEYS.values(), ["X_scored"], n_jobs=THREADS, progress_bar=False)
    peer.prepare(exact_search)
    peer.benchmark()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    is_scib = sys.argv[1] == "scib"
    names = [name for name in sf.metrics.PANELS["scib"].metrics if name != "kbet" or not is_scib]
    print(f"| Data | Cells | Ours, s | {sys.argv[1]}, s | Times faster |\n" + "|---" * 5 + "|")
    for task, adata in datasets(large=not is_scib):
        ours = partial(sf.metrics.score, adata, "X_scored", metrics=names, n_jobs=THREADS, **KEYS)
        peer = partial(ours, engine="scib") if is_scib else partial(scib_metrics, adata)
        with redirect_stdout(sys.stderr):
            mine, theirs = best_seconds(ours), best_seconds(peer, 2)
        if is_scib:
            theirs -= mine  # that engine computes our values too, to learn which apply
        row(task, adata.n_obs, mine, theirs, theirs / mine)
