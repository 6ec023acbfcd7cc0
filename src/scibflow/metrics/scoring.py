"""Scoring one output."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.catalog import METRICS
from scibflow.errors import require_choice
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.threads import use_threads
from scibflow.kernels.variable_genes import embed_expression
from scibflow.metrics import batch, bio
from scibflow.metrics.case import Before, Case, NotApplicable
from scibflow.metrics.expression import (
    batch_variance,
    cell_cycle_effect,
    variable_genes_per_batch,
)
from scibflow.slots import (
    Seed,
    batches_of,
    embedding_of,
    expression_of,
    labels_of,
    log_expression_of,
    numbers_of,
    order_by_name,
)


def score(
    adata: AnnData,
    key: str,
    *,
    batch_key: str,
    label_key: str,
    metrics: str | Sequence[str] | None = None,
    pseudotime_key: str | None = None,
    n_comps: int = 30,
    layer: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.Series:
    """Score an embedding in `obsm[key]`, or corrected expression in `layers[key]`.

    Parameters
    ----------
    adata
        `X`, or `layer`, is the log-normalised data before integration, with all genes. Only
        `pcr_batch`, `cell_cycle` and `hvg_overlap` read it.
    batch_key, label_key
        Columns of `obs`. Cells without a label are left out of the metrics that need labels.
    metrics
        Names from `METRICS`; all by default.
    pseudotime_key
        The `obs` column that `trajectory` compares with.
    n_comps
        The PCs on which corrected expression is scored.
    rng
        Seeds Leiden.

    Returns
    -------
    The scores by metric name. One that does not apply is NaN, with its reason in
    `attrs["not_applicable"]`, and in a warning if it was asked for by name.
    """
    names = [metrics] if isinstance(metrics, str) else list(METRICS if metrics is None else metrics)
    for name in names:
        require_choice("metric", name, METRICS)
    slots = [*adata.obsm, *adata.layers]
    require_choice("embedding or layer", key, slots)
    batches = batches_of(adata.obs, batch_key).codes
    labels = labels_of(adata.obs, label_key).codes
    pseudotime = None if pseudotime_key is None else numbers_of(adata.obs, pseudotime_key)

    values, reasons = {}, {}
    with use_threads(n_jobs):
        before, variable_genes = Before(), None
        if {"pcr_batch", "cell_cycle"}.intersection(names):
            matrix = Matrix.of(log_expression_of(adata, layer))
        if "pcr_batch" in names:
            before.batch_variance = batch_variance(matrix, batches)
        if "cell_cycle" in names:
            effect = cell_cycle_effect(matrix, adata.var_names, batches)
            before.cell_cycle_scores, before.cell_cycle_variance = effect
        if key in adata.obsm:
            embedding = embedding_of(adata, key)
        else:
            corrected = Matrix.of(expression_of(adata, key))
            embedding = embed_expression(corrected, n_comps)
            if "hvg_overlap" in names:
                matrix = Matrix.of(log_expression_of(adata, layer))
                before.variable_genes = variable_genes_per_batch(matrix, batches)
                variable_genes = variable_genes_per_batch(corrected, batches, before.variable_genes)

        order, seed = order_by_name(adata.obs_names), leiden_seed(rng)
        case = Case(embedding, batches, labels, order, before, variable_genes, pseudotime, seed)
        for name in names:
            try:
                values[name] = compute(name, case)
            except NotApplicable as reason:
                values[name], reasons[name] = np.nan, str(reason)
                if metrics is not None:
                    warnings.warn(f"`{name}` does not apply: {reason}.", stacklevel=2)
    result = pd.Series(values, name=key, dtype=float).rename_axis("metric")
    result.attrs["not_applicable"] = reasons
    return result


def leiden_seed(rng: Seed) -> int:
    return int(np.random.default_rng(rng).integers(2**32))


def compute(name: str, case: Case) -> float:
    """Return one metric, or raise `NotApplicable`."""
    value = float(getattr(batch if METRICS[name].group == "batch" else bio, name)(case))
    if not np.isfinite(value):
        raise ArithmeticError(f"{name} came out as {value}")
    return value
