"""Scoring one output."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.errors import require_choice
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import embed_expression, variable_genes_per_batch
from scibflow.core.slots import (
    Seed,
    batches_of,
    embedding_of,
    expression_of,
    graph_from,
    labels_of,
    log_expression_of,
    numbers_of,
    order_by_name,
)
from scibflow.metrics import batch, bio, space
from scibflow.metrics.catalog import ALWAYS_SCORED, METRICS
from scibflow.metrics.inputs import MetricInput, NotApplicable, applies
from scibflow.metrics.unintegrated import READ_BY, UnintegratedSummary

if TYPE_CHECKING:
    from scibflow.metrics.scib_engine import ScibEngine


class Outcome(NamedTuple):
    value: float
    by_label: dict[str, float]
    estimate: bool
    without: Callable[[], dict[str, float]]


def score(
    adata: AnnData,
    key: str,
    *,
    batch_key: str,
    label_key: str | None = None,
    metrics: str | Sequence[str] | None = None,
    pseudotime_key: str | None = None,
    condition_key: str | None = None,
    n_comps: int = 30,
    engine: Literal["scibflow", "scib"] = "scibflow",
    layer: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.Series:
    """Score an embedding in `obsm[key]`, expression in `layers[key]` or a graph in `obsp[key]`.

    Parameters
    ----------
    adata
        `X`, or `layer`, is the log-normalised data before integration, with all genes. Only
        `pcr_batch`, `cell_cycle`, `hvg_overlap`, `scgraph` and `condition_kept` read it.
    batch_key, label_key
        Columns of `obs`. Cells without a label are left out of the metrics that need labels.
    metrics
        Names from `METRICS`, such as `PANELS["scib"].metrics`; by default, those of all panels.
    pseudotime_key, condition_key
        The `obs` columns that `trajectory` and `condition_kept` read.
    n_comps
        The PCs on which corrected expression is scored.
    engine
        "scib" takes scIB's metrics from the scib package, which must be installed.
    rng
        Seeds Leiden.

    Returns
    -------
    The scores by metric name; NaN for one that does not apply, with a warning if it was named.
    `attrs` has the reasons in `not_applicable`, the values `by_label`, and the `estimates`.
    """
    names = [metrics] if isinstance(metrics, str) else list(metrics or ALWAYS_SCORED)
    for name in names:
        require_choice("metric", name, METRICS)
    require_choice("engine", engine, ["scibflow", "scib"])
    require_choice("embedding, layer or graph", key, [*adata.obsm, *adata.layers, *adata.obsp])
    batches, labels = batches_of(adata.obs, batch_key).codes, labels_of(adata.obs, label_key)
    conditions = None if condition_key is None else labels_of(adata.obs, condition_key).codes
    pseudotime = None if pseudotime_key is None else numbers_of(adata.obs, pseudotime_key)
    original = cache(lambda: Matrix.of(log_expression_of(adata, layer)))

    outcomes, reasons = {}, {}
    with use_threads(n_jobs):
        before, variable_genes = UnintegratedSummary(), None
        if READ_BY.intersection(names) and (key in adata.obsm or key in adata.layers):
            before = UnintegratedSummary.of(
                original(), adata.var_names, batches, labels.codes, conditions, names
            )
        if key in adata.obsm:
            output = embedding_of(adata, key)
        elif key in adata.layers:
            corrected = Matrix.of(expression_of(adata, key))
            output = embed_expression(corrected, n_comps)
            if "hvg_overlap" in names:
                before.variable_genes = variable_genes_per_batch(original(), batches)
                variable_genes = variable_genes_per_batch(corrected, batches, before.variable_genes)
        else:
            output = graph_from(adata.obsp[key], f"obsp[{key!r}]")

        order, seed = order_by_name(adata.obs_names), leiden_seed(rng)
        case = MetricInput(
            output,
            batches,
            labels.codes,
            order,
            before,
            variable_genes,
            pseudotime,
            conditions,
            seed,
        )
        other = scib_engine(case, original().values, adata.var_names) if engine == "scib" else None
        for name in names:
            try:
                outcomes[name] = compute(name, case, labels.names, other)
            except NotApplicable as reason:
                reasons[name] = str(reason)
                if metrics is not None:
                    warnings.warn(f"`{name}` does not apply: {reason}.", stacklevel=2)

    values = {name: outcome.value for name, outcome in outcomes.items()}
    result = pd.Series(values, pd.Index(names, name="metric"), float, key)
    result.attrs = {
        "not_applicable": reasons,
        "by_label": {name: found.by_label for name, found in outcomes.items() if found.by_label},
        "estimates": [name for name, found in outcomes.items() if found.estimate],
    }
    return result


def leiden_seed(rng: Seed) -> int:
    return int(np.random.default_rng(rng).integers(2**32))


def scib_engine(case: MetricInput, expression: object, genes: pd.Index) -> ScibEngine:
    from scibflow.metrics.scib_engine import ScibEngine  # scib is optional

    return ScibEngine(case, expression, genes)


def compute(
    name: str, case: MetricInput, label_names: Sequence[str] | np.ndarray, other: ScibEngine | None
) -> Outcome:
    """Return one metric, or raise `NotApplicable`. Ours decides that for either engine."""
    metric = METRICS[name]
    applies(metric.reads == "graph" or not case.is_graph, "the output is a graph")
    value, by_label, without = getattr(batch if metric.group == "batch" else bio, name)(case)
    estimate = metric.reads != "values" and len(case.order) > space.WHOLE_UP_TO
    if other is not None and name in other.functions:
        value, by_label, without, estimate = other.functions[name](), None, None, False
    if not np.isfinite(value):
        raise ArithmeticError(f"{name} came out as {value}")

    def named(values: np.ndarray | None) -> dict[str, float]:
        if values is None or len(case.labelled_cells) < 3:
            return {}
        pairs = zip(case.labelled.label_ids, values, strict=True)
        return {label_names[code]: float(each) for code, each in pairs if np.isfinite(each)}

    return Outcome(float(value), named(by_label), estimate, lambda: named(without and without()))
