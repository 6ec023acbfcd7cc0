"""Time every feature as users call it, on a small input and on one ten times as large.

python benchmarks/everything.py [library] [workflow]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml
from anndata import AnnData
from measure import THREADS, command, in_new_process, row, seconds_and_extra_mb

import scibflow as sf
from scibflow.pipeline.report.figures import drawings

SIZES = 2000, 20_000
SHAPES: dict[str, dict[str, Any]] = {
    "plain": {},
    "30 batches": {"n_batches": 30},
    "60 labels": {"n_types": 60},
    "15,000 genes": {"n_genes": 15_000},
    "dense": {},
    "one huge batch": {"composition": np.outer([94, 3, 3], np.arange(1, 9))},
}
CORALYSIS_RUNS = 4
Work = Iterator[tuple[str, Callable[[], object]]]
Costs = dict[str, tuple[float, float]]


def cells(n_cells: int, shape: str) -> AnnData:
    design = {"n_genes": 1500, "n_types": 8, "depth": 700, "rng": 11} | SHAPES[shape]
    adata = sf.datasets.simulate(n_cells, **design)
    adata.X = adata.X.toarray() if shape == "dense" else adata.X
    return adata


def library(adata: AnnData, dense: bool) -> Work:
    yield "normalize", partial(sf.pp.normalize, adata)
    adata.X = adata.X.toarray() if dense else adata.X
    yield "variable genes", partial(sf.pp.highly_variable_genes, adata, "batch")
    yield "scaled PCA", partial(sf.pp.pca, adata, 30, scale_within="batch")
    yield "Coralysis", partial(sf.tl.coralysis, adata, "batch", n_runs=CORALYSIS_RUNS, scale=True)
    yield (
        "mapping",
        lambda: sf.tl.CoralysisReference.from_adata(adata, "cell_type").map(adata, key_added="q"),
    )
    yield "STACAS", partial(sf.tl.stacas, adata, "batch", features="all", scale=True)
    models = {name: list(adata.var_names[i : i + 5]) for i, name in enumerate("abc")}
    yield "markers", partial(sf.tl.label_by_markers, adata, models, batch_key="batch")
    for family in "graph", "distances", "values":
        names = [name for name, m in sf.metrics.METRICS.items() if m.reads == family and m.panels]
        names = [name for name in names if name not in ("trajectory", "hvg_overlap", "cell_cycle")]
        keys: dict[str, Any] = {"batch_key": "batch", "label_key": "cell_type", "metrics": names}
        yield f"metrics of {family}", partial(sf.metrics.score, adata, "X_stacas", **keys)


def time_library(shape: str) -> list[Costs]:
    """The first pass, on a few cells, loads the compiled code."""
    warnings.filterwarnings("ignore", ".*does not apply")
    passes = (library(cells(size, shape), shape == "dense") for size in (600, *SIZES))
    return [{name: seconds_and_extra_mb(work) for name, work in each} for each in passes][1:]


def time_workflow(n_cells: int, folder: Path) -> Costs:
    cells(n_cells, "60 labels").write_h5ad(folder / "data.h5ad")
    config = {
        "datasets": {"data": {"file": "data.h5ad", "batch_key": "batch", "label_key": "cell_type"}},
        "methods": ["stacas", "ss_stacas", "harmony"],
        "seeds": [0],
    }
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    run = ["--configfile", "my.yaml", "--cores", str(THREADS)]
    snakemake = ["snakemake", "-s", str(Path(__file__).parents[1] / "Snakefile"), *run]
    steps = {
        "import scibflow": ["python", "-c", "import scibflow"],
        "scibflow --help": ["scibflow", "--help"],
        "scibflow check (loading)": ["scibflow", "check", "--config", "my.yaml"],
        "preparation": [*snakemake, "--until", "summarize_unintegrated"],
        "7 runs and their scores": [*snakemake, "--until", "integrate"],
        "the report": snakemake,
        "nothing to do": snakemake,
        "nothing to do, by scibflow run": ["scibflow", "run", *run],
        "scibflow export": ["scibflow", "export", "best.h5ad"],
    }
    costs = {name: command(*words, cwd=folder) for name, words in steps.items()}
    results = sf.Results.read(folder / "results")
    costs["ranking, with intervals"] = seconds_and_extra_mb(
        partial(sf.ranking.rank, results.scores, results.by_label)
    )
    for drawing in drawings(results):
        costs[f"figure: {drawing.kind}"] = seconds_and_extra_mb(
            partial(draw, drawing.kind, results)
        )
    return costs


def draw(kind: str, results: sf.Results) -> None:
    getattr(sf.pl, kind)(results).savefig(BytesIO())


def show(title: str, small: Costs, large: Costs) -> None:
    for name in small:
        row(
            title,
            name,
            small[name][0],
            large[name][0],
            round(small[name][1]),
            round(large[name][1]),
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["library", "workflow"]
    row("Input", "Feature", *(f"{n:,} cells, {unit}" for unit in ("s", "MB") for n in SIZES))
    row(*["---"] * 6)
    for shape in SHAPES if "library" in parts else ():
        show(shape, *in_new_process(time_library, shape))
    if "workflow" in parts:
        with TemporaryDirectory() as small, TemporaryDirectory() as large:
            show("60 labels", *map(time_workflow, SIZES, map(Path, [small, large])))
