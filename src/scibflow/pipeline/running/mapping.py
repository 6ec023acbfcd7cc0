"""Runs that label the query batches from the reference batches, and their scores."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from anndata import AnnData

from scibflow import tl
from scibflow.metrics.catalog import NOT_APPLICABLE, OK
from scibflow.pipeline.plugin import MethodSettings
from scibflow.pipeline.records.run import Run
from scibflow.pipeline.running.outputs import checked_output, rows_of
from scibflow.pipeline.storage.layout import Layout


def map_with(
    map_query: Callable[..., AnnData],
    adata: AnnData,
    labels: pd.Series,
    run: Run,
    settings: MethodSettings,
) -> AnnData:
    """Call a method that maps by itself: it learns from the reference alone."""
    known = adata.obs["batch"].isin(run.reference)
    reference, query = adata[known].copy(), adata[~known].copy()
    reference.obs["label"] = labels
    return map_query(reference, query, settings, **run.parameters)


def calls_of(
    result: Any, cells: pd.DataFrame, genes: pd.DataFrame, run: Run, layout: Layout, threads: int
) -> AnnData:
    """Return the query cells' `called` label and `confidence`; by neighbours, unless it mapped."""
    queries = cells.index[~cells["batch"].isin(run.reference)]
    if run.method.manifest.maps:
        rows = rows_of(result, queries)
        calls = result.obs.iloc[rows][["label", "confidence"]]
    else:
        joint = checked_output(result, cells, genes, run, layout, threads)
        joint.obs["label"] = cells["label"]
        tl.transfer_labels(
            joint, "label", use_rep=next(iter(joint.obsm)), key_added="call", n_jobs=threads
        )
        calls = joint.obs.loc[queries, ["call", "call_confidence"]]
    return AnnData(obs=calls.set_axis(["called", "confidence"], axis=1))


def score_mapping(output: AnnData, cells: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a record for each measure of how the called labels agree with the true ones."""
    calls = output.obs.join(cells[["batch", "label"]]).dropna(subset="label")
    calls = calls.astype({"batch": str, "label": str, "called": str})
    right = calls["called"] == calls["label"]
    by_label = right.groupby(calls["label"]).mean()
    confusion = calls.groupby(["label", "called"]).size()
    found: dict[str, dict[str, Any]] = {
        "accuracy": {
            "value": right.mean(),
            "by_label": by_label.to_dict(),
            "by_query": right.groupby(calls["batch"]).mean().to_dict(),
            "confusion": [[*pair, int(size)] for pair, size in confusion.items()],
        },
        "balanced_accuracy": {"value": by_label.mean()},
        "confidence_right": {"value": float(calls.loc[right, "confidence"].mean())},
        "confidence_wrong": {"value": float(calls.loc[~right, "confidence"].mean())},
    }
    records = []
    for name, record in found.items():
        if pd.isna(record["value"]):
            record = {"status": NOT_APPLICABLE, "reason": "there are no such calls"}
        records.append({"output": "labels", "metric": name, "status": OK} | record)
    return records
