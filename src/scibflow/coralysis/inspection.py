"""Reading a trained Coralysis. Its runs and clusters count from 0, its rounds from 1."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.coralysis.fit import CoralysisFit
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.groups import contingency
from scibflow.core.kernels.threads import use_threads
from scibflow.core.slots import labels_of

Numbers = int | Sequence[int] | None


def coralysis_coefficients(
    adata: AnnData,
    *,
    run: Numbers = None,
    round: Numbers = None,
    cluster: int | None = None,
    key: str = "coralysis",
) -> pd.DataFrame:
    """Return the non-zero coefficients, each cluster's highest first; of everything by default.

    The columns are `run`, `round`, `cluster`, `feature` and `coefficient`.
    """
    fit = CoralysisFit.in_adata(adata, key)
    models, rows = fit.select(run, round)
    if cluster is not None:
        require_choice("cluster", cluster, rows["cluster"].unique().tolist())
        rows = rows[rows["cluster"] == cluster]
    return _long(rows, models.weights[rows.index], fit.features)


def coralysis_probabilities(
    adata: AnnData,
    *,
    run: Numbers = None,
    round: Numbers = None,
    key: str = "coralysis",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the cells' probabilities, with a column per run, round and cluster."""
    fit = CoralysisFit.in_adata(adata, key)
    models, rows = fit.select(run, round)
    with use_threads(n_jobs):
        table = np.vstack(list(models.apply(fit.input_of(adata), lambda table: table)))
    return pd.DataFrame(table, adata.obs_names, pd.MultiIndex.from_frame(rows))


def coralysis_markers(
    adata: AnnData, label_key: str, *, key: str = "coralysis", n_jobs: int | None = None
) -> pd.DataFrame:
    """Return each label's markers by majority voting: the coefficients of its best cluster.

    Every cluster of every run and round gets a `score`, the geometric mean of the label's share
    that it holds and its own share that has the label. The other columns are `label`, and those
    of `coralysis_coefficients`.
    """
    fit, labels = CoralysisFit.in_adata(adata, key), labels_of(adata.obs, label_key)
    known = np.flatnonzero(labels.codes >= 0)
    require(len(known), f"The column {label_key!r} labels no cell.")
    models, rows = fit.select()
    shared, done = np.zeros((len(labels.names), len(rows))), 0
    with use_threads(n_jobs):
        for calls in models.apply(fit.input_of(adata).rows(known), models.calls):
            codes = labels.codes[known[done : done + len(calls)]].repeat(calls.shape[1])
            shared += contingency(codes, (calls + models.starts).ravel(), shared.shape)
            done += len(calls)
    sizes = np.outer(np.bincount(labels.codes[known]), shared.sum(axis=0))
    scores = shared / np.sqrt(sizes.clip(1))
    best = rows.iloc[scores.argmax(axis=1)].assign(label=labels.names, score=scores.max(axis=1))
    best = best[["label", "score", *rows.columns]]
    return _long(best, models.weights[best.index], fit.features)


def _long(rows: pd.DataFrame, weights: np.ndarray, features: pd.Index) -> pd.DataFrame:
    row, feature = np.nonzero(weights[:, :-1])
    order = np.lexsort((-weights[row, feature], row))
    row, feature = row[order], feature[order]
    table = rows.iloc[row].reset_index(drop=True)
    return table.assign(feature=features[feature], coefficient=weights[row, feature])
