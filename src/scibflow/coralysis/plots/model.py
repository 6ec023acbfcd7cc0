"""Figures of a trained Coralysis: its rounds, probabilities, markers and bins."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow import get, tl
from scibflow.coralysis.fit import CoralysisFit
from scibflow.core.errors import require, require_choice
from scibflow.core.plots.cells import (
    add_legend,
    as_groups,
    coloured_points,
    densities,
    palette,
    panels,
)
from scibflow.core.plots.heatmap import heatmap
from scibflow.core.plots.style import Figure, shorten, styled
from scibflow.core.slots import column, embedding_of, numbers_of

PROBABILITY = "coralysis_probability"


@styled
def coralysis_rounds(adata: AnnData, color: str, *, key: str = "coralysis") -> Figure:
    """Draw the first two components of each round's embedding, coloured by an `obs` column."""
    values, last = column(adata.obs, color), CoralysisFit.from_adata(adata, key).last_round
    scratch = AnnData(adata.X, adata.obs, adata.var, dict(adata.uns), layers=adata.layers)
    figure, axes = panels(last, (2.9, 3))
    views = []
    for number, each in enumerate(axes, 1):
        tl.coralysis_embedding(scratch, number, n_comps=2, key=key, key_added=str(number))
        each.set(title=f"Round {number}", xticks=[], yticks=[], xlabel="PC1", ylabel="PC2")
        views.append((each, scratch.obsm[f"X_{number}"]))
    coloured_points(figure, views, values)
    return figure


@styled
def probability_density(
    adata: AnnData, label_key: str, group_key: str | None = None, *, key: str = PROBABILITY
) -> Figure:
    """Draw the density of the cell probability in each label, split by another column."""
    probability, labels = numbers_of(adata.obs, key), as_groups(column(adata.obs, label_key))
    groups = as_groups(column(adata.obs, group_key) if group_key else ["all"] * adata.n_obs)
    colours = palette(groups.categories)
    figure, axes = panels(len(labels.categories), (2.2, 1.7))
    for label, each in zip(labels.categories, axes, strict=True):
        densities(each, probability[labels == label], groups[labels == label], colours)
        each.set_title(shorten(label), size=9)
    figure.supxlabel("Cell probability", size=10)
    if group_key:
        add_legend(figure, colours, group_key)
    return figure


@styled
def probability_umap(adata: AnnData, *, basis: str = "X_umap", key: str = PROBABILITY) -> Figure:
    """Draw the cell probability on the first two columns of `obsm[basis]`."""
    figure, (axes,) = panels(1, (4, 4.4))
    coloured_points(figure, [(axes, embedding_of(adata, basis))], column(adata.obs, key))
    axes.set_axis_off()
    return figure


@styled
def probability_vs_pseudotime(
    adata: AnnData, pseudotime_key: str, color: str | None = None, *, key: str = PROBABILITY
) -> Figure:
    """Draw the cell probability against a pseudotime, with Pearson's correlation."""
    time, probability = numbers_of(adata.obs, pseudotime_key), numbers_of(adata.obs, key)
    figure, (axes,) = panels(1, (5, 4))
    places = np.column_stack([time, probability])
    coloured_points(figure, [(axes, places)], column(adata.obs, color or key))
    r = pd.Series(time).corr(pd.Series(probability))
    axes.set(xlabel=pseudotime_key, ylabel="Cell probability", title=f"Pearson r = {r:.2f}")
    return figure


@styled
def coralysis_coefficients(
    adata: AnnData,
    label_key: str | None = None,
    *,
    run: int = 0,
    round: int | None = None,
    n_features: int = 4,
    key: str = "coralysis",
) -> Figure:
    """Draw the top coefficients of each label's best cluster, or else of one round's clusters."""
    if label_key is None:
        number = round or CoralysisFit.from_adata(adata, key).last_round
        table, by = get.coralysis_coefficients(adata, run=run, round=number, key=key), "cluster"
    else:
        table, by = get.coralysis_markers(adata, label_key, key=key), "label"
    top = table[table["coefficient"] > 0].groupby(by).head(n_features)["feature"].unique()
    require(len(top), "No feature has a positive coefficient.")
    wide = table.pivot_table("coefficient", by, "feature", fill_value=0)[top]
    return heatmap(wide, "Coefficient", diverging=True, ylabel=label_key or "Cluster")


@styled
def bin_groups(bins: AnnData, label: str, group_key: str) -> Figure:
    """Draw each group's share of each bin of a label, from `sf.tl.probability_bins`."""
    require_choice("counted column", group_key, bins.obsm)
    own = _bins_of(bins, label)
    shares = own.obsm[group_key].div(own.obs["n_cells"], axis=0).set_axis(own.obs["bin"])
    return heatmap(shares.T, "Share of the bin", title=shorten(label), xlabel="Probability bin")


@styled
def bin_genes(
    bins: AnnData,
    label: str,
    *,
    n_genes: int = 20,
    method: Literal["pearson", "spearman"] = "pearson",
) -> Figure:
    """Draw the genes that follow the probability most closely across a label's bins."""
    own = _bins_of(bins, label)
    r = tl.bin_correlations(own, method=method)[label].reset_index(drop=True).dropna()
    require(len(r), f"{label!r} has too few bins for a correlation.")
    top = r[r.abs().nlargest(n_genes).index].sort_values(ascending=False).index
    values = own[:, top].to_df().set_axis(own.obs["bin"])
    scores = ((values - values.mean()) / values.std()).T
    return heatmap(
        scores, "z-score", diverging=True, title=shorten(label), xlabel="Probability bin"
    )


def _bins_of(bins: AnnData, label: str) -> AnnData:
    require_choice("label", label, bins.obs["label"].unique().tolist())
    return bins[bins.obs["label"] == label]
