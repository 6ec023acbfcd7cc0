"""Scoring a stored run against its task."""

import traceback
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import variable_genes_per_batch
from scibflow.core.slots import batches_of, labels_of, order_by_name
from scibflow.metrics.catalog import ALWAYS_SCORED, FAILED, NOISE_COLUMNS, NOT_APPLICABLE, OK
from scibflow.metrics.inputs import MetricInput, NotApplicable
from scibflow.metrics.resampling import sampling_noise, unintegrated_halves
from scibflow.metrics.scoring import compute, leiden_seed, scib_engine
from scibflow.metrics.unintegrated import UnintegratedSummary
from scibflow.metrics.withheld import on_cells
from scibflow.pipeline.data.task import feature_set, read_cells, read_task
from scibflow.pipeline.records.run import Run
from scibflow.pipeline.running.degenerate import dimensions_in_use
from scibflow.pipeline.storage import store
from scibflow.pipeline.storage.layout import Layout


def unintegrated_summary(task: AnnData, threads: int, *, resampled: bool) -> AnnData:
    """Return all that scoring needs of a task's matrix, so that no scoring step reads it."""
    matrix = Matrix.of(task.X)
    batches = batches_of(task.obs, "batch").codes
    labels = labels_of(task.obs, "label").codes
    about_cells = task.var_names, batches, labels, _conditions(task.obs)
    with use_threads(threads):
        summary = UnintegratedSummary.of(matrix, *about_cells, wanted=ALWAYS_SCORED)
        of_halves = []
        if resampled:
            of_halves = unintegrated_halves(matrix, *about_cells, order_by_name(task.obs_names))
    means, variances = matrix.moments(batches)
    variable_genes = {}
    for name in "hvg", "full":
        genes = feature_set(task, name)
        variable_genes[name] = variable_genes_per_batch(means[:, genes], variances[:, genes])
    stored = vars(summary) | {"variable_genes": variable_genes}
    stored["halves"] = {str(number): vars(half) for number, half in enumerate(of_halves)}
    return AnnData(uns=stored)


def score_run(output: AnnData, run: Run, layout: Layout, threads: int) -> list[dict[str, Any]]:
    """Return a record for each of the run's outputs and each metric."""
    cells = read_cells(run.task, layout)
    batches = batches_of(cells, "batch").codes
    labels = labels_of(cells, "label")
    conditions = _conditions(cells)
    order = order_by_name(cells.index)
    stored = store.read_h5ad(layout.unintegrated_summary(run.task)).uns
    stored["variable_genes"] = stored["variable_genes"].get(run.features)
    halves = stored.pop("halves")
    of_halves = [UnintegratedSummary(**halves[str(number)]) for number in range(len(halves))]
    # The scib package computes what it needs of the unintegrated data itself.
    task = read_task(run.task, layout) if run.scoring.scib_version else None

    records = []
    with use_threads(threads):
        for kind in run.outputs:
            values = sparse.csr_array(output.obsp[kind]) if kind == "graph" else output.obsm[kind]
            inputs = MetricInput(
                output=values,
                batches=batches,
                labels=labels.codes,
                order=order,
                before=UnintegratedSummary(**stored),
                variable_genes=output.uns["variable_genes"] if kind == "expression" else None,
                pseudotime=cells["pseudotime"].to_numpy() if "pseudotime" in cells else None,
                conditions=conditions,
                seed=leiden_seed(run.seed),
            )
            engine = None if task is None else scib_engine(inputs, task.X, task.var_names)
            found = {
                name: _record(name, inputs, labels.names, engine) for name in run.scoring.metrics
            }
            if "withheld" in output.obs and found["nmi"]["status"] == OK:
                for name, value in on_cells(inputs, output.obs["withheld"].to_numpy()).items():
                    found[name]["withheld"] = value
            # A graph loses most of its edges with half its cells, so it is not resampled.
            if kind != "graph":
                _add_dimensions_and_noise(found, inputs, of_halves)
            records += [{"output": kind, "metric": name} | own for name, own in found.items()]
    return records


def _add_dimensions_and_noise(
    records: dict[str, dict[str, Any]], inputs: MetricInput, of_halves: list[UnintegratedSummary]
) -> None:
    names = [name for name, record in records.items() if record["status"] == OK]
    dimensions = dimensions_in_use(inputs.output)
    for name in names:
        records[name]["dimensions"] = dimensions
    if names and of_halves:
        for name, noise in zip(names, sampling_noise(inputs, names, of_halves), strict=True):
            pairs = zip(NOISE_COLUMNS, noise.round(6).tolist(), strict=True)
            records[name] |= {column: value for column, value in pairs if np.isfinite(value)}


def _conditions(cells: pd.DataFrame) -> np.ndarray | None:
    return labels_of(cells, "condition").codes if "condition" in cells else None


def _record(name: str, inputs: MetricInput, label_names: np.ndarray, engine: Any) -> dict[str, Any]:
    """Compute one metric. Its failure is recorded, so that it costs no other metric."""
    try:
        outcome = compute(name, inputs, label_names, engine)
        return {"status": OK, **outcome._asdict(), "without": outcome.without()}
    except NotApplicable as reason:
        return {"status": NOT_APPLICABLE, "reason": str(reason)}
    except Exception as error:
        traceback.print_exc()
        return {"status": FAILED, "reason": f"{type(error).__name__}: {error}"}
