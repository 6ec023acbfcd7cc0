"""What a method is given, which is only what its manifest entitles it to see."""

from typing import NamedTuple

import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow import pp
from scibflow.core.slots import order_by_name
from scibflow.pipeline.data.cells import stored_name
from scibflow.pipeline.data.sources import read_embedding
from scibflow.pipeline.data.task import choose_genes, counts_of, feature_set, read_cells, read_task
from scibflow.pipeline.records.run import LabelCondition, Run
from scibflow.pipeline.storage.content import ContentDigests
from scibflow.pipeline.storage.layout import Layout


class MethodInput(NamedTuple):
    """The method's `adata`, and the `cells` and `genes` that its output is checked against.

    The cells of `adata` are shuffled, so that their order says nothing of batches or labels.
    """

    adata: AnnData
    cells: pd.DataFrame
    genes: pd.DataFrame


def method_input(run: Run, layout: Layout) -> MethodInput:
    manifest = run.method.manifest
    if manifest.reads == "obsm":
        return _users_embedding(run, layout)
    task = read_task(run.task, layout)
    if run.reference:
        _hide_the_query(task, run)

    order = order_by_name(task.obs_names)
    genes = feature_set(task, run.features)
    values = counts_of(task) if manifest.reads == "counts" else task.X
    if not genes.all():
        values = values[:, genes]
    values = sparse.csr_matrix(values[order])  # third-party code expects no SciPy arrays yet
    columns = ["batch", "depth"] if manifest.reads == "counts" else ["batch"]
    adata = AnnData(values, task.obs.iloc[order][columns].copy(), task.var.loc[genes, []])
    if run.labels:
        adata.obs["label"] = _damaged_labels(task, run.labels, run.seed).iloc[order]
    if run.scaling == "scaled" and not manifest.scales_itself:
        pp.scale(adata, "batch")
    return MethodInput(adata, task.obs, task.var.loc[genes])


def _users_embedding(run: Run, layout: Layout) -> MethodInput:
    cells = read_cells(run.task, layout)
    values = read_embedding(run.task, run.parameters["key"], cells["row"])
    run.task.files.require_unchanged(ContentDigests.read(layout.content_digests))
    order = order_by_name(cells.index)
    adata = AnnData(values[order], cells.iloc[order][["batch"]].copy())
    return MethodInput(adata, cells, adata.var)


def _hide_the_query(task: AnnData, run: Run) -> None:
    """Choose the genes on the reference alone, and keep only the reference's labels."""
    in_reference = task.obs["batch"].isin(run.reference)
    reference = task[in_reference].copy()
    choose_genes(reference, run.task)
    task.var = reference.var
    task.obs["label"] = task.obs["label"].where(in_reference)


def _damaged_labels(task: AnnData, condition: LabelCondition, seed: int) -> pd.Series:
    if condition.coarse_key:
        condition = condition._replace(coarse_key=stored_name(condition.coarse_key))
    labels = pp.damage_labels(task, "label", **condition._asdict(), rng=seed)
    return labels.cat.remove_unused_categories()
