"""Scoring a stored run against its task."""

import traceback
from typing import Any

import numpy as np
from anndata import AnnData

from scibflow.catalog import ALWAYS_SCORED, FAILED, NOT_APPLICABLE, OK
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.threads import use_threads
from scibflow.kernels.variable_genes import variable_genes_per_batch
from scibflow.metrics.before import Before
from scibflow.metrics.case import Case, NotApplicable
from scibflow.metrics.scoring import compute, leiden_seed, scib_engine
from scibflow.pipeline.records import Run
from scibflow.pipeline.task import feature_set
from scibflow.slots import batches_of, graph_from, labels_of, numbers_of, order_by_name


def describe_before(task: AnnData, threads: int) -> AnnData:
    """Return all that scoring needs of a task, so that no scoring job reads its matrix."""
    matrix, batches = Matrix.of(task.X), batches_of(task.obs, "batch").codes
    labels = labels_of(task.obs, "label").codes
    with use_threads(threads):
        before = Before.of(matrix, task.var_names, batches, labels, ALWAYS_SCORED)
    variable_genes = {
        name: variable_genes_per_batch(
            matrix.columns(np.flatnonzero(feature_set(task, name))), batches
        )
        for name in ("hvg", "full")
    }
    return AnnData(obs=task.obs, uns=vars(before) | {"variable_genes": variable_genes})


def score_run(
    output: AnnData, before: AnnData, run: Run, names: list[str], threads: int, task: AnnData | None
) -> dict[str, Any]:
    """Return the run's `usage`, and `scores` with a record per output and metric.

    Given the task itself, scIB's metrics come from the scib package.
    """
    obs, records = before.obs, []
    batches, labels = batches_of(obs, "batch").codes, labels_of(obs, "label")
    pseudotime = numbers_of(obs, "pseudotime") if "pseudotime" in obs else None
    known = Before(**before.uns | {"variable_genes": before.uns["variable_genes"][run.features]})
    order, seed = order_by_name(obs.index), leiden_seed(run.seed)
    with use_threads(threads):
        for kind in run.method.manifest.outputs:
            values = graph_from(output.obsp[kind], kind) if kind == "graph" else output.obsm[kind]
            genes = output.uns["variable_genes"] if kind == "expression" else None
            case = Case(values, batches, labels.codes, order, known, genes, pseudotime, seed)
            other = None if task is None else scib_engine(case, task.X, task.var_names)
            for name in names:
                records.append(
                    {"output": kind, "metric": name, **_record(name, case, labels.names, other)}
                )
    usage = {key: np.asarray(value).item() for key, value in output.uns["usage"].items()}
    return {"scores": records, "usage": usage}


def _record(*arguments: Any) -> dict[str, Any]:
    try:
        return {"status": OK, **compute(*arguments)._asdict()}
    except NotApplicable as reason:
        return {"status": NOT_APPLICABLE, "reason": str(reason)}
    except MemoryError:
        raise  # the machine's fault, so the job is tried again
    except Exception as error:
        traceback.print_exc()
        return {"status": FAILED, "reason": f"{type(error).__name__}: {error}"}
