"""Figures of a query that has been mapped onto a Coralysis reference."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.coralysis.reference import CoralysisReference
from scibflow.core.errors import require
from scibflow.core.plots.cells import (
    add_legend,
    as_groups,
    coloured_points,
    densities,
    panels,
    points,
)
from scibflow.core.plots.heatmap import heatmap
from scibflow.core.plots.style import COLOURS, Figure, styled
from scibflow.core.slots import column, labels_of


@styled
def mapping_confusion(query: AnnData, label_key: str, *, key: str = "coralysis") -> Figure:
    """Draw the confusion matrix of a query's true labels and its mapped ones.

    Parameters
    ----------
    query
        A result of `CoralysisReference.map`.
    label_key
        The `obs` column of true labels. Cells without one are left out.
    key
        The `key_added` of the mapping.
    """
    true, mapped, _ = _true_and_mapped_labels(query, label_key, key)
    shares = pd.crosstab(true, mapped, normalize="index")
    # A column even for a label that no cell was given, so that its miss shows.
    shares = shares.reindex(columns=shares.index.union(shares.columns), fill_value=0)
    return heatmap(
        shares,
        "Share of the true label",
        numbers=True,
        title=f"Accuracy {np.mean(true == mapped):.1%}",
        xlabel="Mapped",
        ylabel="True",
    )


@styled
def mapping_confidence(query: AnnData, label_key: str, *, key: str = "coralysis") -> Figure:
    """Draw the density of the mapping's confidence, for rightly and for wrongly labelled cells.

    Parameters
    ----------
    query
        A result of `CoralysisReference.map`.
    label_key
        The `obs` column of true labels. Cells without one are left out.
    key
        The `key_added` of the mapping.
    """
    true, mapped, labelled = _true_and_mapped_labels(query, label_key, key)
    outcome = as_groups(np.where(true == mapped, "right", "wrong"))
    colours = {"right": COLOURS[0], "wrong": COLOURS[1]}
    figure, (axes,) = panels(1, (3.5, 3))
    densities(axes, column(query.obs, f"{key}_confidence")[labelled], outcome, colours)
    axes.set(xlabel="Confidence", ylabel="Density")
    add_legend(figure, colours)
    return figure


@styled
def mapping_umap(
    query: AnnData,
    reference: CoralysisReference,
    color: str | None = None,
    *,
    key: str = "coralysis",
) -> Figure:
    """Draw a mapped query's cells over the reference's UMAP.

    Parameters
    ----------
    query
        A result of `reference.map`.
    reference
        A reference that was made with a `umap_key`.
    color
        The query's `obs` column to colour by; the mapped label by default.
    key
        The `key_added` of the mapping.
    """
    require(
        reference.umap is not None and f"X_{key}_umap" in query.obsm,
        "Make the reference with `umap_key`, and map the query onto it, first.",
    )
    figure, (axes,) = panels(1, (4.8, 4.6))
    points(axes, reference.umap, c="#d9d9d9")
    values = column(query.obs, color if color else f"{key}_label")
    coloured_points(figure, [(axes, query.obsm[f"X_{key}_umap"])], values)
    axes.set_title("Query, over the reference in grey", size=10)
    axes.set_axis_off()
    return figure


def _true_and_mapped_labels(
    query: AnnData, label_key: str, key: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return both labels of the cells that have a true one, and a mask of those cells."""
    labels = labels_of(query.obs, label_key)
    mapped = column(query.obs, f"{key}_label").to_numpy(dtype=object)
    labelled = labels.codes >= 0
    require(labelled.any(), f"The column {label_key!r} labels no cell.")
    return labels.names[labels.codes[labelled]], mapped[labelled], labelled
