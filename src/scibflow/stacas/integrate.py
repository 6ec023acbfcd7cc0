"""STACAS on an AnnData."""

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
from scibflow.core.slots import Seed, batches_of, labels_of, log_expression_of
from scibflow.stacas.features import choose_features
from scibflow.stacas.guide_tree import Tree, merge_table, seed_and_merges
from scibflow.stacas.kernels.integration import StacasParameters, integrate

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
        Of the guide tree.
    max_seed_batches
        The largest batches merge along the tree, and the rest are corrected onto them.
    reference
        The batches of that seed, by name.
    tree
        A guide tree of your own, whose batches are then the seed: nested (reference, query) pairs
        of names, such as `(("a", "b"), "c")`. `sf.get.stacas_tree` returns the last one used.
    keep_expression
        Also store the corrected expression, which is dense.
    scale
        Z-score each gene within each batch. The matrix stays sparse.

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
        n_comps=n_comps, k_anchor=k_anchor, k_score=k_score, k_weight=k_weight,
        max_seed_batches=max_seed_batches,
    )  # fmt: skip
    require_shares(alpha=alpha, anchor_coverage=anchor_coverage, label_confidence=label_confidence)
    require_positive(correction_scale=correction_scale)
    require_choice("linkage", linkage, get_args(Linkage))
    settings = StacasParameters(
        n_comps, k_anchor, k_score, k_weight, alpha, anchor_coverage, correction_scale,
        label_confidence, linkage,
    )  # fmt: skip
    batches = batches_of(adata.obs, batch_key)
    seed, merges = seed_and_merges(batches, reference, tree, max_seed_batches)
    labels = np.full(adata.n_obs, -1)
    if label_key is not None:
        labels = labels_of(adata.obs, label_key, also_unknown=["multi"]).codes
    matrix = Matrix.of(log_expression_of(adata, layer))

    with use_threads(n_jobs):
        genes = choose_features(adata, matrix, batches.codes, features, block_list)
        matrix = matrix.columns(genes)
        if scale:
            matrix = matrix.scaled(batches.codes)
        generator = np.random.default_rng(rng)
        result = integrate(matrix, batches.codes, labels, seed, merges, settings, generator)
        expression = result.corrected.dense() if keep_expression else None

    steps = merge_table(result.merges, result.n_anchors, seed, batches.names)
    if len(left := steps.query("anchors == 0 and side == 'query'")["batch"].unique()):
        warnings.warn(
            f"STACAS found no anchor by which to merge {', '.join(left)} with the other batches, "
            "and left that merge uncorrected. Do the batches share any label?",
            stacklevel=2,
        )
    anchors = pd.DataFrame(result.anchors._asdict()).assign(weight=result.weight, kept=result.kept)
    for end in "ab":
        anchors[f"name_{end}"] = adata.obs_names[anchors[f"cell_{end}"]]
        anchors[f"batch_{end}"] = batches.categorical()[anchors[f"cell_{end}"]]

    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = result.embedding
    adata.obsm.pop(f"{key_added}_expression", None)
    if expression is not None:
        adata.obsm[f"{key_added}_expression"] = expression
    keys = {"batch_key": batch_key, "label_key": label_key, "layer": layer, "scale": scale}
    adata.uns[key_added] = {
        "params": asdict(settings) | keys,
        "features": adata.var_names[genes].to_numpy(dtype=object),
        "anchors": anchors,
        "merges": steps,
    }
    return adata if copy else None
