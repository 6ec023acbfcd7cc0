"""`sf.tl.stacas`: checking the settings, integrating an AnnData, and storing the result."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.checks import require_counts, require_positive, require_shares
from scibflow.core.errors import require_choice
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.slots import Groups, Seed, batches_of, labels_of, log_expression_of
from scibflow.stacas.features import choose_features
from scibflow.stacas.guide_tree import Tree, merge_table, seed_and_merges
from scibflow.stacas.kernels.integration import IntegrationResult, StacasParameters, integrate

Linkage = Literal["single", "complete", "average", "ward"]


def stacas(
    adata: AnnData,
    batch_key: str,
    *,
    label_key: str | None = None,
    features: int | Literal["all"] | Sequence[str] = 1000,
    block_list: Sequence[str] | None = None,
    n_comps: int = 30,
    k_anchor: int = 5,
    k_score: int = 30,
    k_weight: int = 100,
    alpha: float = 0.8,
    anchor_coverage: float = 0.5,
    correction_scale: float = 2.0,
    label_confidence: float = 1.0,
    linkage: Linkage = "single",
    max_seed_batches: int = 10,
    reference: str | Sequence[str] | None = None,
    tree: Tree | None = None,
    keep_expression: bool = False,
    scale: bool = False,
    layer: str | None = None,
    key_added: str = "stacas",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Integrate batches by weighted anchors, with labels if there are any (Andreatta et al. 2024).

    An anchor is a pair of mutual nearest neighbours in two batches. Batches merge along a guide
    tree, and at each merge one side is corrected by the differences of the anchors near each cell.

    Parameters
    ----------
    adata
        Log-normalised cells x genes.
    batch_key
        The `obs` column of batches.
    label_key
        An `obs` column of labels, which may be partial or wrong. Missing values, "unknown" and
        "multi" are not known.
    features
        How many genes to choose, or "all", or their names.
    block_list
        Genes never to choose. By default mitochondrial, ribosomal and cell-cycle genes.
    n_comps
        Dimensions of the anchor search and of the embedding.
    k_anchor, k_score, k_weight
        Neighbours that make an anchor, that score it, and anchors that correct a cell.
    alpha
        Share of an anchor's weight that comes from its distance, against its overlap.
    anchor_coverage, correction_scale
        The quantile of distances at which closeness is a half, and how steeply it falls.
    label_confidence
        Probability of dropping an anchor between different known labels.
    linkage
        The linkage of the hierarchical clustering of batches that gives the guide tree.
    max_seed_batches
        So many of the largest batches, the seed, merge along the tree. Each of the rest is
        corrected onto the result.
    reference
        The batches of that seed, by name.
    tree
        A guide tree of your own, whose batches are then the seed: nested (reference, query) pairs
        of names, such as `(("a", "b"), "c")`. `sf.get.stacas_tree` returns the last one used.
    keep_expression
        Also store the corrected expression, which is dense.
    scale
        Z-score each gene within each batch. The matrix stays sparse.
    layer
        The layer of log-normalised values, in place of `X`.
    key_added
        The name under which the results are stored.
    rng
        A seed or a generator. It matters only to a `label_confidence` between 0 and 1.
    n_jobs
        Threads; all cores by default.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obsm["X_" + key_added]`
        The embedding.
    `obsm[key_added + "_expression"]`
        If `keep_expression`, the corrected values of `features`.
    `uns[key_added]`
        `params`; `features`; `anchors`, a row per anchor; and `merges`, a row per batch and step.
    """
    require_counts(
        n_comps=n_comps,
        k_anchor=k_anchor,
        k_score=k_score,
        k_weight=k_weight,
        max_seed_batches=max_seed_batches,
    )
    require_shares(alpha=alpha, anchor_coverage=anchor_coverage, label_confidence=label_confidence)
    require_positive(correction_scale=correction_scale)
    require_choice("linkage", linkage, get_args(Linkage))
    settings = StacasParameters(
        n_comps=n_comps,
        k_anchor=k_anchor,
        k_score=k_score,
        k_weight=k_weight,
        alpha=alpha,
        anchor_coverage=anchor_coverage,
        correction_scale=correction_scale,
        label_confidence=label_confidence,
        linkage=linkage,
    )
    batches = batches_of(adata.obs, batch_key)
    seed, given_merges = seed_and_merges(
        batches, reference=reference, tree=tree, max_seed_batches=max_seed_batches
    )
    if label_key is None:
        labels = np.full(adata.n_obs, -1)
    else:
        labels = labels_of(adata.obs, label_key, also_unknown=["multi"]).codes
    matrix = Matrix.of(log_expression_of(adata, layer))

    with use_threads(n_jobs):
        genes = choose_features(
            adata, matrix, batches.codes, features=features, block_list=block_list
        )
        matrix = matrix.columns(genes)
        if scale:
            matrix = matrix.scaled(batches.codes)
        result = integrate(
            matrix,
            batches=batches.codes,
            labels=labels,
            seed=seed,
            tree=given_merges,
            settings=settings,
            rng=np.random.default_rng(rng),
        )
        expression = result.corrected.dense() if keep_expression else None

    merges = merge_table(result.merges, result.n_anchors, seed, batches.names)
    uncorrected = merges.query("anchors == 0 and side == 'query'")["batch"].unique()
    if len(uncorrected) > 0:
        warnings.warn(
            f"STACAS found no anchor by which to merge {', '.join(uncorrected)} with the other "
            "batches, and left that merge uncorrected. Do the batches share any label?",
            stacklevel=2,
        )
    anchors = _anchor_table(result, adata.obs_names, batches)

    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = result.embedding
    adata.obsm.pop(f"{key_added}_expression", None)  # an earlier run's would not match
    if expression is not None:
        adata.obsm[f"{key_added}_expression"] = expression
    adata.uns[key_added] = {
        "params": {
            **asdict(settings),
            "batch_key": batch_key,
            "label_key": label_key,
            "layer": layer,
            "scale": scale,
        },
        "features": adata.var_names[genes].to_numpy(dtype=object),
        "anchors": anchors,
        "merges": merges,
    }
    return adata if copy else None


def _anchor_table(result: IntegrationResult, cell_names: pd.Index, batches: Groups) -> pd.DataFrame:
    """Tabulate the anchors for `uns`, with the name and batch of the cell at each end."""
    table = pd.DataFrame(result.anchors._asdict()).assign(weight=result.weights, kept=result.kept)
    for end in ("a", "b"):
        cells = table[f"cell_{end}"]
        table[f"name_{end}"] = cell_names[cells]
        table[f"batch_{end}"] = batches.categorical()[cells]
    return table
