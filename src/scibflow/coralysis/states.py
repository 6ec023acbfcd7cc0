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
from scibflow.core.kernels.compiled import Floats, Ints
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
    """Embed the cells by one round of a trained Coralysis; earlier rounds give coarser views.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    round
        The round: 1 has two clusters, 2 has four, and so on.
    n_comps
        Size of the embedding; by default that of `sf.tl.coralysis`.
    key
        The `key_added` of `sf.tl.coralysis`.
    key_added
        The name under which the result is stored; by default `f"{key}_round{round}"`.
    n_jobs
        Threads; all cores by default.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obsm["X_" + key_added]`
        The PCs of that round's cluster probabilities, such as `obsm["X_coralysis_round2"]`.
    """
    fit = CoralysisFit.from_adata(adata, key)
    if n_comps is None:
        n_comps = fit.params["n_comps"]
    require_counts(n_comps=n_comps)
    if not key_added:
        key_added = f"{key}_round{round}"
    with use_threads(n_jobs):
        embedding, _ = embed(fit.classifier_input(adata), fit.classifiers(rounds=round), n_comps)
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = embedding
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
    """Score each cell by its highest cluster probability, averaged over Coralysis's runs.

    Steady states score high, and transient ones low.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    rounds
        One or several rounds (from 1) to average over; the last by default.
    average
        How to average over runs and rounds.
    rescale
        Stretch the result to span 0 to 1.
    key
        The `key_added` of `sf.tl.coralysis`.
    key_added
        The name under which the result is stored; by default `f"{key}_probability"`.
    n_jobs
        Threads; all cores by default.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obs[key_added]`
        The cell probability, by default in `obs["coralysis_probability"]`.
    """
    require_choice("average", average, ["mean", "median"])
    fit = CoralysisFit.from_adata(adata, key)
    classifiers = fit.classifiers(rounds=fit.last_round if rounds is None else rounds)
    if not key_added:
        key_added = f"{key}_probability"

    def average_highest(probabilities: Floats) -> Floats:
        highest = classifiers.highest_probabilities(probabilities)
        return np.mean(highest, axis=1) if average == "mean" else np.median(highest, axis=1)

    with use_threads(n_jobs):
        blocks = classifiers.map_probabilities(fit.classifier_input(adata), average_highest)
        probability = np.concatenate(list(blocks))
    if rescale:
        spread = np.ptp(probability)
        probability = (probability - probability.min()) / (spread if spread else 1)
    adata = adata.copy() if copy else adata
    adata.obs[key_added] = probability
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
    """Cut each label's cells into bins of equal count by cell probability, and average each bin.

    Parameters
    ----------
    adata
        Cells x features, after `sf.tl.coralysis_probability`.
    label_key
        The `obs` column of labels. Cells without a label or a probability are left out.
    n_bins
        Bins per label. A label with fewer cells has a bin per cell.
    groups
        `obs` columns, such as the condition, whose values are to be counted in each bin.
    probability_key
        The `obs` column of cell probabilities.
    layer
        The layer to average, in place of `X`.

    Returns
    -------
    A new AnnData of bins x features, with:

    `X`
        The mean expression.
    `obs`
        `label`, `bin` (from 1, the lowest), the mean `probability`, and `n_cells`.
    `obsm[name]`, for each name in `groups`
        How many of the bin's cells have each value of that column.
    """
    require_counts(n_bins=n_bins)
    labels = labels_of(adata.obs, label_key)
    probability = numbers_of(adata.obs, probability_key)
    cells = np.flatnonzero((labels.codes >= 0) & np.isfinite(probability))
    require(len(cells) > 0, f"No cell has both {label_key!r} and {probability_key!r}.")
    codes = labels.codes[cells]
    probability = probability[cells]
    bin_in_label = _equal_count_bins(probability, codes, n_bins)
    bin_of_cell = renumber(codes * n_bins + bin_in_label)

    per_cell = pd.DataFrame(
        {"label": labels.categorical()[cells], "bin": bin_in_label + 1, "probability": probability}
    )
    obs = per_cell.groupby(bin_of_cell).agg(
        label=("label", "first"),
        bin=("bin", "first"),
        probability=("probability", "mean"),
        n_cells=("probability", "size"),
    )
    obs.index = [f"{label} {place}" for label, place in zip(obs["label"], obs["bin"], strict=True)]
    means = Matrix.of(expression_of(adata, layer)).rows(cells).moments(bin_of_cell)[0]
    bins = AnnData(means.astype(np.float32), obs=obs, var=adata.var[[]])

    group_keys = [groups] if isinstance(groups, str) else groups
    for name in group_keys:
        counts = pd.crosstab(bin_of_cell, column(adata.obs, name).astype(str).to_numpy()[cells])
        bins.obsm[name] = counts.reindex(range(len(obs)), fill_value=0).set_axis(obs.index)
    return bins


def bin_correlations(
    bins: AnnData, *, method: Literal["pearson", "spearman"] = "pearson"
) -> pd.DataFrame:
    """Correlate each gene's expression with the cell probability, across each label's bins.

    Parameters
    ----------
    bins
        A result of `sf.tl.probability_bins`.
    method
        The correlation coefficient.

    Returns
    -------
    A table of genes x labels. It has NaN for a gene that is constant over a label's bins, and for
    a label of under 3 bins.
    """
    require_choice("method", method, ["pearson", "spearman"])
    correlations = {}
    for label, rows in bins.obs.groupby("label", observed=True).indices.items():
        if len(rows) < 3:
            correlations[label] = np.nan
            continue
        # The probability is the first column, and the genes follow.
        values = pd.DataFrame(np.column_stack([bins.obs["probability"].iloc[rows], bins.X[rows]]))
        if method == "spearman":
            values = values.rank()
        deviations = values.std().where(values.max() > values.min())
        z_scores = ((values - values.mean()) / deviations).to_numpy()
        # r = sum(z_x * z_y) / (n - 1)
        correlations[label] = z_scores[:, 0] @ z_scores[:, 1:] / (len(rows) - 1)
    return pd.DataFrame(correlations, index=bins.var_names)


def _equal_count_bins(values: Floats, labels: Ints, n_bins: int) -> Ints:
    """Return each cell's bin within its label, from 0 for the lowest values."""
    bins = np.empty(len(values), np.int64)
    for cells in members(labels):
        ranks = values[cells].argsort(kind="stable").argsort()
        # bin = floor(rank * bins / cells), with no more bins than cells.
        bins[cells] = ranks * min(n_bins, len(cells)) // max(len(cells), 1)
    return bins
