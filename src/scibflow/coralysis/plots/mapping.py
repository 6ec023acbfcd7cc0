"""Figures of a query that has been mapped onto a reference."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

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
from scibflow.tl import CoralysisReference


@styled
def mapping_confusion(query: AnnData, label_key: str, *, key: str = "coralysis") -> Figure:
    """Draw where each true label's cells were sent."""
    true, called, _ = _calls(query, label_key, key)
    shares = pd.crosstab(true, called, normalize="index")
    shares = shares.reindex(columns=shares.index.union(shares.columns), fill_value=0)
    texts: dict[str, Any] = {
        "title": f"Accuracy {np.mean(true == called):.1%}",
        "xlabel": "Mapped",
        "ylabel": "True",
    }
    return heatmap(shares, "Share of the true label", diverging=False, numbers=True, **texts)


@styled
def mapping_confidence(query: AnnData, label_key: str, *, key: str = "coralysis") -> Figure:
    """Draw the density of the confidence in right and in wrong calls."""
    true, called, known = _calls(query, label_key, key)
    outcome = as_groups(np.where(true == called, "right", "wrong"))
    colours = {"right": COLOURS[0], "wrong": COLOURS[1]}
    figure, (axes,) = panels(1, (3.5, 3))
    densities(axes, column(query.obs, f"{key}_confidence")[known], outcome, colours)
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
    """Draw the query over the reference's UMAP, by mapped label or by another `obs` column."""
    require(
        reference.umap is not None and f"X_{key}_umap" in query.obsm,
        "Make the reference with `umap_key`, and map the query onto it, first.",
    )
    figure, (axes,) = panels(1, (4.8, 4.6))
    points(axes, reference.umap, c="#d9d9d9")
    values = column(query.obs, color or f"{key}_label")
    coloured_points(figure, [(axes, query.obsm[f"X_{key}_umap"])], values)
    axes.set_title("Query, over the reference in grey", size=10)
    axes.set_axis_off()
    return figure


def _calls(query: AnnData, label_key: str, key: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the true and the mapped labels of the cells that have a true one, and those cells."""
    labels, called = labels_of(query.obs, label_key), column(query.obs, f"{key}_label")
    known = labels.codes >= 0
    require(known.any(), f"The column {label_key!r} labels no cell.")
    return labels.names[labels.codes[known]], called.to_numpy(dtype=object)[known], known
