"""Partial labels from marker genes, and completing them from neighbours."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.checks import require_counts, require_shares
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.compiled import Floats
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.signatures import signature_scores, smooth
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import embed_expression
from scibflow.core.kernels.voting import majority
from scibflow.core.slots import Groups, batch_codes, embedding_of, labels_of, log_expression_of

N_PCS = 30


def label_by_markers(
    adata: AnnData,
    models: Mapping[str, Any],
    *,
    batch_key: str | None = None,
    threshold: float = 0.2,
    n_neighbors: int = 30,
    max_rank: int = 1500,
    layer: str | None = None,
    key_added: str = "marker_label",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Label the cells that pass exactly one type's marker signatures, as scGate does.

    Parameters
    ----------
    adata
        Log-normalised, with all genes: signatures are scored by rank within the cell (UCell).
    models
        For each type, its marker genes; or `{"positive": ..., "negative": ...}`, each a list of
        genes or several such lists. A cell passes if every positive signature is above `threshold`
        and no negative one is.
    batch_key, n_neighbors
        Scores are smoothed over this many neighbours, in the PCs of the cell's own batch.
    max_rank
        Genes ranked below this count as unexpressed.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets `obs[key_added]`, which is missing for a cell that passes
    no model or several.
    """
    require_counts(n_neighbors=n_neighbors, max_rank=max_rank)
    require_shares(threshold=threshold)
    matrix, batches = Matrix.of(log_expression_of(adata, layer)), batch_codes(adata.obs, batch_key)
    types, wanted, signatures = _signatures(models, adata.var_names)
    passes = np.ones((adata.n_obs, len(models)), bool)
    with use_threads(n_jobs):
        for cells in members(batches):
            part = matrix.rows(cells)
            scores = signature_scores(part, signatures, max_rank)
            scores = smooth(scores, nearest(embed_expression(part, N_PCS), n_neighbors).indices)
            for model, positive, score in zip(types, wanted, scores.T, strict=True):
                passes[cells, model] &= (score > threshold) == positive
    codes = np.where(passes.sum(axis=1) == 1, passes.argmax(axis=1), -1)
    adata = adata.copy() if copy else adata
    adata.obs[key_added] = pd.Categorical.from_codes(codes, list(models))
    return adata if copy else None


def transfer_labels(
    adata: AnnData,
    label_key: str,
    *,
    use_rep: str = "X_stacas",
    n_neighbors: int = 20,
    key_added: str = "transferred_label",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Give each unlabelled cell the commonest label of its nearest labelled cells.

    Sets `obs[key_added]`, in which labelled cells keep their label, and
    `obs[key_added + "_confidence"]`: the winner's share of the vote, or 1 for those cells.
    """
    require_counts(n_neighbors=n_neighbors)
    embedding: Floats = embedding_of(adata, use_rep)
    labels = labels_of(adata.obs, label_key, also_unknown=["multi"])
    codes, confidence, known = labels.codes, np.ones(adata.n_obs), labels.codes >= 0
    require(known.any(), f"The column {label_key!r} labels no cell.")
    with use_threads(n_jobs):
        voters = nearest(embedding[known], n_neighbors, embedding[~known]).indices
    codes[~known], confidence[~known] = majority(codes[known][voters], len(labels.names))
    adata = adata.copy() if copy else adata
    adata.obs[key_added] = Groups(codes, labels.names).categorical()
    adata.obs[f"{key_added}_confidence"] = confidence
    return adata if copy else None


def _signatures(
    models: Mapping[str, Any], genes: pd.Index
) -> tuple[list[int], list[bool], list[np.ndarray]]:
    """Return each signature's type, whether it is positive, and its columns."""
    require(models, "`models` is empty.")
    types, wanted, signatures, absent = [], [], [], set()
    for number, (name, model) in enumerate(models.items()):
        sides = model if isinstance(model, Mapping) else {"positive": model}
        for side, lists in sides.items():
            require_choice(f"part of the model {name!r} called", side, ["positive", "negative"])
            for markers in _as_lists(lists):
                columns = np.flatnonzero(genes.isin(markers))
                require(
                    len(columns) or side == "negative",
                    f"The data has none of {name!r}'s markers {list(markers)}. Its genes are named "
                    f"like {genes[:3].tolist()}.",
                )
                absent |= set(markers).difference(genes[columns])
                types.append(number)
                wanted.append(side == "positive")
                signatures.append(columns)
        require(_as_lists(sides.get("positive", [])), f"{name!r} has no positive marker.")
    if absent:
        warnings.warn(f"These markers are not in the data: {sorted(absent)}.", stacklevel=3)
    return types, wanted, signatures


def _as_lists(markers: str | Sequence[Any]) -> list[Sequence[str]]:
    if isinstance(markers, str):
        return [[markers]]
    if all(isinstance(marker, str) for marker in markers):
        return [list(markers)] if len(markers) else []
    return [[inner] if isinstance(inner, str) else list(inner) for inner in markers]
