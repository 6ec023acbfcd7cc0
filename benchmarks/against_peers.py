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
    """Yield each dataset's name and cells, with the embedding in `obsm["X_scored"]`."""
    folder = Path(os.environ["SCIBFLOW_TEST_DATA"])
    for task in "pancreas", "ifnb_unshared":
        adata = anndata.read_h5ad(folder / "data" / f"{task}.h5ad")
        sf.pp.normalize(adata)
        reference = anndata.read_h5ad(folder / "reference" / f"{task}.h5ad")
        adata.obsm["X_scored"] = reference.obsm["r_stacas"]
        yield task, adata
    if large:
        adata = cells(n_cells=50_000, n_genes=2000, n_batches=5)
        sf.pp.pca(adata, 30, scale_within="batch", key_added="scored")
        yield "simulated", adata


def scib_metrics(adata: anndata.AnnData) -> None:
    """Score the embedding with scib-metrics, on faiss's exact neighbours."""
    import faiss
    from scib_metrics.benchmark import Benchmarker
    from scib_metrics.nearest_neighbors import NeighborsResults

    def exact_search(points: np.ndarray, k: int) -> Any:
        points = np.ascontiguousarray(points, dtype=np.float32)
        squares, indices = faiss.knn(points, points, k)
        return NeighborsResults(indices, np.sqrt(squares.clip(0)))

    peer = Benchmarker(
        adata, **KEYS, embedding_obsm_keys=["X_scored"], n_jobs=THREADS, progress_bar=False
    )
    peer.prepare(exact_search)
    peer.benchmark()


def main(peer_name: str) -> None:
    warnings.simplefilter("ignore")
    is_scib = peer_name == "scib"
    metrics = list(sf.metrics.PANELS["scib"].metrics)
    if is_scib:
        metrics.remove("kbet")
    print(f"| Data | Cells | Ours, s | {peer_name}, s | Times faster |")
    print("|---|---|---|---|---|")
    for task, adata in datasets(large=not is_scib):
        ours = partial(sf.metrics.score, adata, "X_scored", metrics=metrics, n_jobs=THREADS, **KEYS)
        peer = partial(ours, engine="scib") if is_scib else partial(scib_metrics, adata)
        with redirect_stdout(sys.stderr):
            our_seconds = best_seconds(ours)
            peer_seconds = best_seconds(peer, repeats=2)
        if is_scib:
            peer_seconds -= our_seconds  # that engine computes our values too, to learn which apply
        row(task, adata.n_obs, our_seconds, peer_seconds, peer_seconds / our_seconds)


if __name__ == "__main__":
    main(sys.argv[1])
