"""A UMAP of each method's best run, on a sample of cells that keeps the rare types."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.threads import thread_map, use_threads
from scibflow.pipeline import store
from scibflow.pipeline.data.cells import pilot
from scibflow.pipeline.data.task import read_cells
from scibflow.pipeline.naming import code_digest
from scibflow.pipeline.planning.plan import Plan
from scibflow.results import Results

COLUMNS = ["dataset", "method", "features", "scaling", "output", "batch", "label", "x", "y"]
MOST_CELLS, NEIGHBORS, EPOCHS = 2500, 14, 200
# A graph cannot be sampled, so it is laid out whole.
LARGEST_GRAPH = 50_000


def umaps(plan: Plan, results: Results, threads: int) -> pd.DataFrame:
    tables = []
    for task in plan.tasks:
        runs = results.rows("runs", task.name).query("sweep == '' and result != ''")
        if runs.empty:
            continue
        cells = read_cells(task, plan.layout)
        shown = np.flatnonzero(pilot(cells, task.label_key, MOST_CELLS))
        best = results.best_runs(task.name)[COLUMNS[:5]].merge(runs).drop_duplicates("method")
        best = best[(best["output"] != "graph") | (len(cells) <= LARGEST_GRAPH)]
        jobs = [
            (plan.layout.root / row.result, row.output, shown, task.truth)
            for row in best.itertuples()
        ]
        with use_threads(threads):
            layouts = thread_map(lambda job: _layout(*job), jobs)
        groups = cells.iloc[shown][["batch", "label"]].astype(object).fillna("")
        for (_, row), (x, y) in zip(best.iterrows(), layouts, strict=True):
            tables.append(groups.assign(**row[COLUMNS[:5]], x=x, y=y)[COLUMNS])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def _layout(result: Path, kind: str, shown: np.ndarray, truth: str) -> np.ndarray:
    kept = result.with_name(f"umap-{kind}-{truth}-{code_digest('umap')}.json")
    if not kept.exists():
        store.write_json(
            {"xy": _umap(store.read_h5ad(result), kind, shown).round(3).tolist()}, kept
        )
    return np.array(store.read_json(kept)["xy"])


def _umap(output: AnnData, kind: str, shown: np.ndarray) -> np.ndarray:
    # scranpy's UMAP is compiled; umap-learn would first compile for longer than a small study runs.
    from knncolle import FindKnnResults
    from scranpy import run_umap

    if kind == "graph":
        rows = output.obsp[kind].tolil()
        count = max(1, min(NEIGHBORS, *map(len, rows.rows)))
        strongest = [np.argsort(weights)[::-1][:count] for weights in rows.data]
        pairs = list(enumerate(zip(rows.rows, rows.data, strongest, strict=True)))
        indices = np.array([np.take(own, top) if own else [cell] for cell, (own, _, top) in pairs])
        weights = np.array([np.take(own, top) if own else [1.0] for _, (_, own, top) in pairs])
        distances = np.log(weights.max() / weights)
    else:
        found = nearest(output.obsm[kind][shown], NEIGHBORS)
        indices, distances = found.indices, found.distances
    graph = FindKnnResults(
        np.ascontiguousarray(indices, np.uint32), np.ascontiguousarray(distances, float)
    )
    places = run_umap(graph, num_epochs=EPOCHS, min_dist=0.3)
    return (places[shown] if kind == "graph" else places).T
