"""Scoring a stored run against its task."""

import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import variable_genes_per_batch
from scibflow.core.slots import batches_of, labels_of, order_by_name
from scibflow.metrics.catalog import ALWAYS_SCORED, FAILED, NOT_APPLICABLE, OK
from scibflow.metrics.inputs import MetricInput, NotApplicable
from scibflow.metrics.scoring import compute, leiden_seed, scib_engine
from scibflow.metrics.unintegrated import UnintegratedSummary
from scibflow.metrics.withheld import on_cells
from scibflow.pipeline.data.task import feature_set
from scibflow.pipeline.records import Run


def describe_before(task: AnnData, threads: int) -> AnnData:
    """Return all that scoring needs of a task's matrix, so that no scoring step reads it."""
    matrix, batches = Matrix.of(task.X), batches_of(task.obs, "batch").codes
    labels = labels_of(task.obs, "label").codes
    with use_threads(threads):
        before = UnintegratedSummary.of(
            matrix, task.var_names, batches, labels, _conditions(task.obs), ALWAYS_SCORED
        )
    variable_genes = {
        name: variable_genes_per_batch(matrix, batches, among=feature_set(task, name))
        for name in ("hvg", "full")
    }
    return AnnData(uns=vars(before) | {"variable_genes": variable_genes})


def score_run(
    output: AnnData,
    cells: pd.DataFrame,
    before: Mapping[str, Any],
    run: Run,
    names: Sequence[str],
    threads: int,
    task: AnnData | None,
) -> list[dict[str, Any]]:
    """Return a record per output and metric. Given the task, scIB's come from the scib package."""
    batches, labels = batches_of(cells, "batch").codes, labels_of(cells, "label")
    pseudotime = cells["pseudotime"].to_numpy() if "pseudotime" in cells else None
    known = UnintegratedSummary(
        **{**before, "variable_genes": before["variable_genes"].get(run.features)}
    )
    order, seed, records = order_by_name(cells.index), leiden_seed(run.seed), []
    with use_threads(threads):
        for kind in run.outputs:
            values = sparse.csr_array(output.obsp[kind]) if kind == "graph" else output.obsm[kind]
            genes = output.uns["variable_genes"] if kind == "expression" else None
            case = MetricInput(
                values, batches, labels.codes, order, known, genes, pseudotime,
                _conditions(cells), seed,
            )  # fmt: skip
            other = None if task is None else scib_engine(case, task.X, task.var_names)
            found = {name: _record(name, case, labels.names, other) for name in names}
            if "withheld" in output.obs and found["nmi"]["status"] == OK:
                for name, value in on_cells(case, output.obs["withheld"].to_numpy()).items():
                    found[name]["withheld"] = value
            records += [{"output": kind, "metric": name} | found[name] for name in names]
    return records


def _conditions(cells: pd.DataFrame) -> np.ndarray | None:
    return labels_of(cells, "condition").codes if "condition" in cells else None


def _record(*arguments: Any) -> dict[str, Any]:
    try:
        outcome = compute(*arguments)
        return {"status": OK, **outcome._asdict(), "without": outcome.without()}
    except NotApplicable as reason:
        return {"status": NOT_APPLICABLE, "reason": str(reason)}
    except Exception as error:
        traceback.print_exc()
        return {"status": FAILED, "reason": f"{type(error).__name__}: {error}"}
