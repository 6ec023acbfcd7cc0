"""Figures of a trained Coralysis: its rounds, cell probabilities, markers and probability bins."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.coralysis import inspection, states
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

PROBABILITY_KEY = "coralysis_probability"


@styled
def coralysis_rounds(adata: AnnData, color: str, *, key: str = "coralysis") -> Figure:
    """Draw the cells on the first two components of each Coralysis round's embedding.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    color
        The `obs` column to colour by.
    key
        The `key_added` of `sf.tl.coralysis`.
    """
    values = column(adata.obs, color)
    n_rounds = CoralysisFit.from_adata(adata, key).last_round
    # The embeddings go to a shallow copy, so that drawing leaves `adata` as it is.
    scratch = AnnData(
        adata.X, obs=adata.obs, var=adata.var, uns=dict(adata.uns), layers=adata.layers
    )
    figure, all_axes = panels(n_rounds, (2.9, 3))
    views = []
    for number, axes in enumerate(all_axes, start=1):
        states.coralysis_embedding(scratch, number, n_comps=2, key=key, key_added=str(number))
        axes.set(title=f"Round {number}", xticks=[], yticks=[], xlabel="PC1", ylabel="PC2")
        views.append((axes, scratch.obsm[f"X_{number}"]))
    coloured_points(figure, views, values)
    return figure


@styled
def probability_density(
    adata: AnnData, label_key: str, group_key: str | None = None, *, key: str = PROBABILITY_KEY
) -> Figure:
    """Draw the density of Coralysis's cell probability, in a panel per label.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis_probability`.
    label_key
        The `obs` column of labels.
    group_key
        An `obs` column, such as the condition, whose values get a curve each.
    key
        The `obs` column of cell probabilities.
    """
    probability = numbers_of(adata.obs, key)
    labels = as_groups(column(adata.obs, label_key))
    groups = as_groups(column(adata.obs, group_key) if group_key else ["all"] * adata.n_obs)
    colours = palette(groups.categories)
    figure, all_axes = panels(len(labels.categories), (2.2, 1.7))
    for label, axes in zip(labels.categories, all_axes, strict=True):
        cells = labels == label
        densities(axes, probability[cells], groups[cells], colours)
        axes.set_title(shorten(label), size=9)
    figure.supxlabel("Cell probability", size=10)
    if group_key:
        add_legend(figure, colours, group_key)
    return figure


@styled
def probability_umap(
    adata: AnnData, *, basis: str = "X_umap", key: str = PROBABILITY_KEY
) -> Figure:
    """Draw the cells on a UMAP, coloured by Coralysis's cell probability.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis_probability`.
    basis
        The `obsm` key of the embedding, whose first two columns are drawn.
    key
        The `obs` column of cell probabilities.
    """
    figure, (axes,) = panels(1, (4, 4.4))
    coloured_points(figure, [(axes, embedding_of(adata, basis))], column(adata.obs, key))
    axes.set_axis_off()
    return figure


@styled
def probability_vs_pseudotime(
    adata: AnnData, pseudotime_key: str, color: str | None = None, *, key: str = PROBABILITY_KEY
) -> Figure:
    """Draw Coralysis's cell probability against a pseudotime, with Pearson's correlation.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis_probability`.
    pseudotime_key
        The `obs` column of pseudotimes.
    color
        The `obs` column to colour by; the probability by default.
    key
        The `obs` column of cell probabilities.
    """
    pseudotime = numbers_of(adata.obs, pseudotime_key)
    probability = numbers_of(adata.obs, key)
    figure, (axes,) = panels(1, (5, 4))
    positions = np.column_stack([pseudotime, probability])
    coloured_points(figure, [(axes, positions)], column(adata.obs, color if color else key))
    r = pd.Series(pseudotime).corr(pd.Series(probability))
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
    """Draw a heatmap of the highest coefficients of Coralysis's clusters.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    label_key
        An `obs` column of labels. If given, each row is the cluster that best matches a label.
    run, round
        Without labels, the run (from 0) and round (from 1; the last by default) to draw.
    n_features
        The positive coefficients to show for each row.
    key
        The `key_added` of `sf.tl.coralysis`.
    """
    if label_key is None:
        if not round:
            round = CoralysisFit.from_adata(adata, key).last_round
        table = inspection.coralysis_coefficients(adata, run=run, round=round, key=key)
        row_key = "cluster"
        ylabel = "Cluster"
    else:
        table = inspection.coralysis_markers(adata, label_key, key=key)
        row_key = "label"
        ylabel = label_key
    positive = table[table["coefficient"] > 0]
    top_features = positive.groupby(row_key).head(n_features)["feature"].unique()
    require(len(top_features) > 0, "No feature has a positive coefficient.")
    wide = table.pivot_table("coefficient", index=row_key, columns="feature", fill_value=0)
    return heatmap(wide[top_features], "Coefficient", diverging=True, ylabel=ylabel)


@styled
def bin_groups(bins: AnnData, label: str, group_key: str) -> Figure:
    """Draw a heatmap of each group's share of the cells in each of a label's probability bins.

    Parameters
    ----------
    bins
        A result of `sf.tl.probability_bins`.
    label
        The label whose bins to draw.
    group_key
        One of the `groups` that were counted.
    """
    require_choice("counted column", group_key, bins.obsm)
    label_bins = _bins_of(bins, label)
    shares = label_bins.obsm[group_key].div(label_bins.obs["n_cells"], axis=0)
    shares = shares.set_axis(label_bins.obs["bin"])
    return heatmap(shares.T, "Share of the bin", title=shorten(label), xlabel="Probability bin")


@styled
def bin_genes(
    bins: AnnData,
    label: str,
    *,
    n_genes: int = 20,
    method: Literal["pearson", "spearman"] = "pearson",
) -> Figure:
    """Draw a heatmap of the genes that follow the cell probability most closely within a label.

    Parameters
    ----------
    bins
        A result of `sf.tl.probability_bins`.
    label
        The label whose bins to draw.
    n_genes
        How many genes to draw, by the size of their correlation of either sign.
    method
        The correlation coefficient.
    """
    label_bins = _bins_of(bins, label)
    correlations = states.bin_correlations(label_bins, method=method)[label]
    correlations = correlations.reset_index(drop=True).dropna()  # by position: names may repeat
    require(len(correlations) > 0, f"{label!r} has too few bins for a correlation.")
    strongest = correlations[correlations.abs().nlargest(n_genes).index]
    genes = strongest.sort_values(ascending=False).index
    values = label_bins[:, genes].to_df().set_axis(label_bins.obs["bin"])
    z_scores = (values - values.mean()) / values.std()
    return heatmap(
        z_scores.T, "z-score", diverging=True, title=shorten(label), xlabel="Probability bin"
    )


def _bins_of(bins: AnnData, label: str) -> AnnData:
    """Return the bins of one label."""
    require_choice("label", label, bins.obs["label"].unique().tolist())
    return bins[bins.obs["label"] == label]
