"""Scoring one output: `score` for an AnnData, and `compute` for one metric on arrays."""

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
from scibflow.metrics import batch, bio, space, steady
from scibflow.metrics.catalog import ALWAYS_SCORED, METRICS, STEADY_VERSIONS
from scibflow.metrics.inputs import MetricInput, NotApplicable, Score, applies
from scibflow.metrics.unintegrated import READ_BY, UnintegratedSummary

if TYPE_CHECKING:
    from scibflow.metrics.scib_engine import ScibEngine


class Outcome(NamedTuple):
    """One metric's result, with the labels by name.

    Attributes
    ----------
    value
        The score. Higher is better.
    by_label
        Each label's value, if the metric has one.
    estimate
        Whether the data was so large that cells were sampled or neighbours approximated.
    without
        Computes the score with each label left out in turn.
    weight
        How far the ranking should count it.
    """

    value: float
    by_label: dict[str, float]
    estimate: bool
    without: Callable[[], dict[str, float]]
    weight: float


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
    batches = batches_of(adata.obs, batch_key).codes
    labels = labels_of(adata.obs, label_key)
    conditions = None if condition_key is None else labels_of(adata.obs, condition_key).codes
    pseudotime = None if pseudotime_key is None else numbers_of(adata.obs, pseudotime_key)
    original = cache(lambda: Matrix.of(log_expression_of(adata, layer)))

    outcomes = {}
    reasons = {}
    with use_threads(n_jobs):
        unintegrated = UnintegratedSummary()
        variable_genes = None
        if READ_BY.intersection(names) and (key in adata.obsm or key in adata.layers):
            unintegrated = UnintegratedSummary.of(
                original(),
                genes=adata.var_names,
                batches=batches,
                labels=labels.codes,
                conditions=conditions,
                wanted=names,
            )
        if key in adata.obsm:
            output = embedding_of(adata, key)
        elif key in adata.layers:
            corrected = Matrix.of(expression_of(adata, key))
            output = embed_expression(corrected, n_comps)
            if "hvg_overlap" in names:
                unintegrated.variable_genes = variable_genes_per_batch(*original().moments(batches))
                variable_genes = variable_genes_per_batch(
                    *corrected.moments(batches), like=unintegrated.variable_genes
                )
        else:
            output = graph_from(adata.obsp[key], f"obsp[{key!r}]")

        inputs = MetricInput(
            output=output,
            batches=batches,
            labels=labels.codes,
            order=order_by_name(adata.obs_names),
            before=unintegrated,
            variable_genes=variable_genes,
            pseudotime=pseudotime,
            conditions=conditions,
            seed=leiden_seed(rng),
        )
        other = None
        if engine == "scib":
            other = scib_engine(inputs, original().values, adata.var_names)
        for name in names:
            try:
                outcomes[name] = compute(name, inputs, labels.names, other)
            except NotApplicable as reason:
                reasons[name] = str(reason)
                if metrics is not None:
                    warnings.warn(f"`{name}` does not apply: {reason}.", stacklevel=2)

    values = {name: outcome.value for name, outcome in outcomes.items()}
    result = pd.Series(values, index=pd.Index(names, name="metric"), dtype=float, name=key)
    result.attrs = {
        "not_applicable": reasons,
        "by_label": {name: found.by_label for name, found in outcomes.items() if found.by_label},
        "estimates": [name for name, found in outcomes.items() if found.estimate],
    }
    return result


def leiden_seed(rng: Seed) -> int:
    """Draw the clustering's seed from a user's or a run's seed."""
    return int(np.random.default_rng(rng).integers(2**32))


def scib_engine(inputs: MetricInput, expression: object, genes: pd.Index) -> ScibEngine:
    """Import the scib package, and set it up to score this output against this expression."""
    from scibflow.metrics.scib_engine import ScibEngine  # scib is optional

    return ScibEngine(inputs, expression, genes)


def metric_function(name: str) -> Callable[[MetricInput], Score]:
    if name in STEADY_VERSIONS:
        return getattr(steady, STEADY_VERSIONS[name])
    return getattr(batch if METRICS[name].group == "batch" else bio, name)


def compute(
    name: str,
    inputs: MetricInput,
    label_names: Sequence[str] | np.ndarray,
    other: ScibEngine | None,
) -> Outcome:
    """Compute one metric, or raise `NotApplicable`.

    `label_names` has the name of each label code. If the `other` engine has the metric, the value
    is that engine's. Our function runs even then, as it decides whether the metric applies.
    """
    metric = METRICS[STEADY_VERSIONS.get(name, name)]
    applies(metric.reads == "graph" or not inputs.is_graph, "the output is a graph")
    found = inputs.score(metric_function(name))
    estimate = metric.reads != "values" and len(inputs.order) > space.WHOLE_UP_TO
    if other is not None and name in other.functions:
        found = Score(other.functions[name]())
        estimate = False
    if not np.isfinite(found.value):
        raise ArithmeticError(f"{name} came out as {found.value}")

    def named(values: np.ndarray | None) -> dict[str, float]:
        if values is None or len(inputs.labelled_cells) < 3:
            return {}
        pairs = zip(inputs.labelled.label_ids, values, strict=True)
        return {label_names[code]: float(each) for code, each in pairs if np.isfinite(each)}

    def without() -> dict[str, float]:
        return {} if found.without is None else named(found.without())

    return Outcome(float(found.value), named(found.by_label), estimate, without, found.weight)
