"""Scoring a stored run against its task."""

import traceback
from typing import Any

import numpy as np
from anndata import AnnData

from scibflow.catalog import FAILED, METRICS, NOT_APPLICABLE, OK
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.threads import use_threads
from scibflow.metrics.case import Before, Case, NotApplicable
from scibflow.metrics.expression import batch_variance, cell_cycle_effect, variable_genes_per_batch
from scibflow.metrics.scoring import compute, leiden_seed
from scibflow.pipeline.records import Run
from scibflow.pipeline.task import feature_set
from scibflow.slots import batches_of, labels_of, numbers_of, order_by_name


def describe_before(task: AnnData, threads: int) -> AnnData:
    """Return all that scoring needs of a task, so that no scoring job reads its matrix."""
    matrix, batches = Matrix.of(task.X), batches_of(task.obs, "batch").codes
    before = AnnData(obs=task.obs)
    with use_threads(threads):
        before.uns["batch_variance"] = batch_variance(matrix, batches)
        scores, variances = cell_cycle_effect(matrix, task.var_names, batches)
    if scores is not None:
        before.obsm["cell_cycle_scores"], before.uns["cell_cycle_variance"] = scores, variances
    before.uns["variable_genes"] = {
        name: variable_genes_per_batch(
            matrix.columns(np.flatnonzero(feature_set(task, name))), batches
        )
        for name in ("hvg", "full")
    }
    return before


def score_run(output: AnnData, before: AnnData, run: Run, threads: int) -> dict[str, Any]:
    """Return the run's `scores`, a record per output and metric, and its `usage`."""
    obs, records = before.obs, []
    batches, labels = batches_of(obs, "batch").codes, labels_of(obs, "label").codes
    pseudotime = numbers_of(obs, "pseudotime") if "pseudotime" in obs else None
    known = Before(
        before.uns["batch_variance"],
        before.obsm.get("cell_cycle_scores"),
        before.uns.get("cell_cycle_variance"),
        before.uns["variable_genes"][run.features],
    )
    order, seed = order_by_name(obs.index), leiden_seed(run.seed)
    with use_threads(threads):
        for kind in run.method.manifest.outputs:
            genes = output.uns["variable_genes"] if kind == "expression" else None
            case = Case(output.obsm[kind], batches, labels, order, known, genes, pseudotime, seed)
            records += [
                {"output": kind, "metric": name, **_outcome(name, case)} for name in METRICS
            ]
    usage = {key: np.asarray(value).item() for key, value in output.uns["usage"].items()}
    return {"scores": records, "usage": usage}


def _outcome(name: str, case: Case) -> dict[str, Any]:
    try:
        return {"value": compute(name, case), "status": OK, "reason": ""}
    except NotApplicable as reason:
        return {"value": None, "status": NOT_APPLICABLE, "reason": str(reason)}
    except (MemoryError, OSError):
        raise  # the machine's fault, so the job is tried again
    except Exception as error:
        traceback.print_exc()
        return {"value": None, "status": FAILED, "reason": f"{type(error).__name__}: {error}"}
