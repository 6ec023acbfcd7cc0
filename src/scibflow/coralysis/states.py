"""Reading cell states from a trained Coralysis: coarser embeddings, probabilities and bins."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.coralysis.fit import CoralysisFit
from scibflow.coralysis.kernels.embedding import embed
from scibflow.core.checks import require_counts
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.slots import column, expression_of, labels_of, numbers_of


def coralysis_embedding(
    adata: AnnData,
    round: int,
    *,
    n_comps: int | None = None,
    key: str = "coralysis",
    key_added: str | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Set `obsm["X_coralysis_round<round>"]` from a round: 1 has two clusters, 2 has four..."""
    fit = CoralysisFit.in_adata(adata, key)
    n_comps = fit.params["n_comps"] if n_comps is None else n_comps
    require_counts(n_comps=n_comps)
    with use_threads(n_jobs):
        embedding = embed(fit.input_of(adata), fit.select(rounds=round)[0], n_comps)[0]
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added or f'{key}_round{round}'}"] = embedding
    return adata if copy else None


def coralysis_probability(
    adata: AnnData,
    *,
    rounds: int | Sequence[int] | None = None,
    average: Literal["mean", "median"] = "mean",
    rescale: bool = False,
    key: str = "coralysis",
    key_added: str | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Set `obs["coralysis_probability"]`: a cell's highest probability, averaged over the runs.

    Steady states score high and transient ones low. `rounds` is the last round by default, and
    `rescale` stretches the result to 0-1.
    """
    require_choice("average", average, ["mean", "median"])
    fit = CoralysisFit.in_adata(adata, key)
    models = fit.select(rounds=fit.last_round if rounds is None else rounds)[0]
    reduce = getattr(np, average)
    with use_threads(n_jobs):
        parts = models.apply(fit.input_of(adata), lambda table: reduce(models.highest(table), 1))
        probability = np.concatenate(list(parts))
    if rescale:
        probability = (probability - probability.min()) / (np.ptp(probability) or 1)
    adata = adata.copy() if copy else adata
    adata.obs[key_added or f"{key}_probability"] = probability
    return adata if copy else None


def probability_bins(
    adata: AnnData,
    label_key: str,
    *,
    n_bins: int = 20,
    groups: str | Sequence[str] = (),
    probability_key: str = "coralysis_probability",
    layer: str | None = None,
) -> AnnData:
    """Cut each label into bins of equal count by probability, and return a row per bin.

    `X` is the mean expression. `obs` has `label`, `bin` (from 1, the lowest), the mean
    `probability` and `n_cells`. For each `obs` column in `groups`, `obsm` has its counts per bin.
    A label with fewer cells than bins has a bin per cell.
    """
    require_counts(n_bins=n_bins)
    labels, probability = labels_of(adata.obs, label_key), numbers_of(adata.obs, probability_key)
    cells = np.flatnonzero((labels.codes >= 0) & np.isfinite(probability))
    require(len(cells), f"No cell has both {label_key!r} and {probability_key!r}.")
    codes, probability = labels.codes[cells], probability[cells]
    number = np.empty(len(cells), np.int64)
    for same in members(codes):
        ranks = probability[same].argsort(kind="stable").argsort()
        number[same] = ranks * min(n_bins, len(same)) // max(len(same), 1)
    bins = renumber(codes * n_bins + number)

    table = pd.DataFrame(
        {"label": labels.categorical()[cells], "bin": number + 1, "p": probability}
    )
    obs = table.groupby(bins).agg(
        label=("label", "first"),
        bin=("bin", "first"),
        probability=("p", "mean"),
        n_cells=("p", "size"),
    )
    obs.index = [f"{label} {place}" for label, place in zip(obs["label"], obs["bin"], strict=True)]
    means = Matrix.of(expression_of(adata, layer)).rows(cells).moments(bins)[0]
    result = AnnData(means.astype(np.float32), obs, adata.var[[]])
    for name in [groups] if isinstance(groups, str) else groups:
        counts = pd.crosstab(bins, column(adata.obs, name).astype(str).to_numpy()[cells])
        result.obsm[name] = counts.reindex(range(len(obs)), fill_value=0).set_axis(obs.index)
    return result


def bin_correlations(
    bins: AnnData, *, method: Literal["pearson", "spearman"] = "pearson"
) -> pd.DataFrame:
    """Correlate each gene with the probability across each label's bins (genes x labels).

    The value is NaN for a gene that is constant over the bins, and for a label of under 3 bins.
    """
    require_choice("method", method, ["pearson", "spearman"])
    result = {}
    for label, rows in bins.obs.groupby("label", observed=True).indices.items():
        values = pd.DataFrame(np.column_stack([bins.obs["probability"].iloc[rows], bins.X[rows]]))
        values = values.rank() if method == "spearman" else values
        scores = ((values - values.mean()) / values.std().where(values.max() > values.min())).values
        result[label] = scores[:, 0] @ scores[:, 1:] / (len(rows) - 1) if len(rows) > 2 else np.nan
    return pd.DataFrame(result, index=bins.var_names)
