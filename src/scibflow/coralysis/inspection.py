"""Tables from a trained Coralysis: coefficients, cluster probabilities and marker features."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.coralysis.fit import CoralysisFit, Selection
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.groups import contingency
from scibflow.core.kernels.threads import use_threads
from scibflow.core.slots import labels_of


def coralysis_coefficients(
    adata: AnnData,
    *,
    run: Selection = None,
    round: Selection = None,
    cluster: int | None = None,
    key: str = "coralysis",
) -> pd.DataFrame:
    """Return the non-zero coefficients of Coralysis's classifiers, by feature name.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    run, round
        One or several runs (from 0) and rounds (from 1). All by default.
    cluster
        One cluster (from 0). All by default.
    key
        The `key_added` of `sf.tl.coralysis`.

    Returns
    -------
    A table of `run`, `round`, `cluster`, `feature` and `coefficient`, each cluster's highest first.
    """
    fit = CoralysisFit.from_adata(adata, key)
    classifiers = fit.classifiers(runs=run, rounds=round)
    clusters = fit.cluster_table(runs=run, rounds=round)
    if cluster is not None:
        require_choice("cluster", cluster, clusters["cluster"].unique().tolist())
        clusters = clusters[clusters["cluster"] == cluster]
    return _coefficient_table(clusters, classifiers.weights[clusters.index], fit.features)


def coralysis_probabilities(
    adata: AnnData,
    *,
    run: Selection = None,
    round: Selection = None,
    key: str = "coralysis",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return each cell's probability of each of Coralysis's clusters.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    run, round
        One or several runs (from 0) and rounds (from 1). All by default.
    key
        The `key_added` of `sf.tl.coralysis`.
    n_jobs
        Threads; all cores by default.

    Returns
    -------
    A table of cells x clusters, whose columns are indexed by `run`, `round` and `cluster`.
    """
    fit = CoralysisFit.from_adata(adata, key)
    classifiers = fit.classifiers(runs=run, rounds=round)
    with use_threads(n_jobs):
        blocks = classifiers.map_probabilities(fit.classifier_input(adata), lambda block: block)
        probabilities = np.vstack(list(blocks))
    columns = pd.MultiIndex.from_frame(fit.cluster_table(runs=run, rounds=round))
    return pd.DataFrame(probabilities, index=adata.obs_names, columns=columns)


def coralysis_markers(
    adata: AnnData, label_key: str, *, key: str = "coralysis", n_jobs: int | None = None
) -> pd.DataFrame:
    """Return each label's markers: the coefficients of the Coralysis cluster that matches it best.

    This is the paper's majority voting. Every cluster of every run and round gets a score, the
    geometric mean of the label's share that it holds and its own share that has the label.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    label_key
        The `obs` column of labels. Cells without one are left out.
    key
        The `key_added` of `sf.tl.coralysis`.
    n_jobs
        Threads; all cores by default.

    Returns
    -------
    A table of `label`, `score`, and the columns of `sf.get.coralysis_coefficients`.
    """
    fit = CoralysisFit.from_adata(adata, key)
    labels = labels_of(adata.obs, label_key)
    labelled = np.flatnonzero(labels.codes >= 0)
    require(len(labelled) > 0, f"The column {label_key!r} labels no cell.")
    codes = labels.codes[labelled]
    classifiers = fit.classifiers()
    clusters = fit.cluster_table()

    overlap = np.zeros((len(labels.names), len(clusters)))  # cells, by label and cluster
    start = 0
    with use_threads(n_jobs):
        matrix = fit.classifier_input(adata).rows(labelled)
        for predicted in classifiers.map_probabilities(matrix, classifiers.predicted_clusters):
            n_cells, n_classifiers = predicted.shape
            block_codes = codes[start : start + n_cells].repeat(n_classifiers)
            cluster_rows = (predicted + classifiers.starts).ravel()
            overlap += contingency(block_codes, cluster_rows, overlap.shape)
            start += n_cells

    # sqrt(overlap / label's size * overlap / cluster's size)
    size_products = np.outer(np.bincount(codes), overlap.sum(axis=0))
    scores = overlap / np.sqrt(size_products.clip(1))
    best = clusters.iloc[scores.argmax(axis=1)].assign(label=labels.names, score=scores.max(axis=1))
    best = best[["label", "score", *clusters.columns]]
    return _coefficient_table(best, classifiers.weights[best.index], fit.features)


def _coefficient_table(
    clusters: pd.DataFrame, weights: np.ndarray, features: pd.Index
) -> pd.DataFrame:
    """Repeat each row of `clusters` for each non-zero weight in its row of `weights`."""
    rows, columns = np.nonzero(weights[:, :-1])  # without the intercept
    highest_first = np.lexsort((-weights[rows, columns], rows))
    rows = rows[highest_first]
    columns = columns[highest_first]
    table = clusters.iloc[rows].reset_index(drop=True)
    return table.assign(feature=features[columns], coefficient=weights[rows, columns])
