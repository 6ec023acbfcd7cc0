"""Labelling the cells whose type is clear from marker genes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.checks import require_counts, require_shares
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.compiled import Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.signatures import signature_scores, smooth
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.variable_genes import embed_expression
from scibflow.core.slots import batch_codes, log_expression_of

N_PCS = 30


class _Signature(NamedTuple):
    """A set of genes that a cell type must express, or must not."""

    cell_type: int  # its position among the models
    positive: bool
    columns: Ints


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
        genes or several such lists. Each list is one signature.
    batch_key
        The `obs` column of batches; None treats all cells as one.
    threshold
        A cell passes if every positive signature scores above this, and no negative one does.
    n_neighbors
        Scores are smoothed over this many neighbours, in the PCs of the cell's own batch.
    max_rank
        Genes ranked below this count as unexpressed.
    layer
        The layer to read in place of `X`.
    key_added
        The name of the new column.
    n_jobs
        The number of threads; by default, one for each core.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obs[key_added]`
        Each cell's type, which is missing for a cell that passes no model or several.
    """
    require_counts(n_neighbors=n_neighbors, max_rank=max_rank)
    require_shares(threshold=threshold)
    matrix = Matrix.of(log_expression_of(adata, layer))
    batches = batch_codes(adata.obs, batch_key)
    signatures = _signatures(models, adata.var_names)
    gene_sets = [signature.columns for signature in signatures]

    passes = np.ones((adata.n_obs, len(models)), bool)
    with use_threads(n_jobs):
        for cells in members(batches):
            batch = matrix.rows(cells)
            neighbors = nearest(embed_expression(batch, N_PCS), n_neighbors).indices
            scores = smooth(signature_scores(batch, gene_sets, max_rank), neighbors)
            for signature, score in zip(signatures, scores.T, strict=True):
                expressed = score > threshold
                passes[cells, signature.cell_type] &= expressed == signature.positive
    codes = np.where(passes.sum(axis=1) == 1, passes.argmax(axis=1), -1)

    adata = adata.copy() if copy else adata
    adata.obs[key_added] = pd.Categorical.from_codes(codes, list(models))
    return adata if copy else None


def _signatures(models: Mapping[str, Any], genes: pd.Index) -> list[_Signature]:
    """Check the user's models, and find their markers among the data's genes."""
    require(models, "`models` is empty.")
    signatures = []
    absent: set[str] = set()
    for cell_type, (name, model) in enumerate(models.items()):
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
                signatures.append(
                    _Signature(cell_type, positive=side == "positive", columns=columns)
                )
        require(_as_lists(sides.get("positive", [])), f"{name!r} has no positive marker.")
    if absent:
        warnings.warn(f"These markers are not in the data: {sorted(absent)}.", stacklevel=3)
    return signatures


def _as_lists(markers: str | Sequence[Any]) -> list[Sequence[str]]:
    """Turn one gene, a list of genes or several lists into a list of lists of genes."""
    if isinstance(markers, str):
        return [[markers]]
    if all(isinstance(marker, str) for marker in markers):
        return [list(markers)] if len(markers) else []
    return [[inner] if isinstance(inner, str) else list(inner) for inner in markers]
