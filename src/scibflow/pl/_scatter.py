"""Batch correction against bio conservation."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from scibflow.catalog import OK, Panel, as_panel
from scibflow.pl._style import (
    COLOURS,
    FAINT,
    Figure,
    label_note,
    method_names,
    one_dataset,
    shorten,
    styled,
)
from scibflow.ranking import Rules, rank

MARKERS = {
    ("hvg", "embedding"): "o",
    ("full", "embedding"): "s",
    ("hvg", "expression"): "^",
    ("full", "expression"): "D",
    ("hvg", "graph"): "P",
    ("full", "graph"): "X",
}
LEGEND_ROWS = 24


@styled
def batch_vs_bio(
    scores: pd.DataFrame,
    dataset: str,
    *,
    panel: str | Panel = "scib",
    rules: Rules = "fair",
    batch_weight: float = 0.4,
) -> Figure:
    """Draw one dataset's variants, from a table like `scores.tsv`; the best is at top right."""
    methods = scores["method"].unique()
    palette = dict(zip(methods[methods != "unintegrated"], cycle(COLOURS))) | {
        "unintegrated": FAINT
    }
    ranking = rank(
        one_dataset(scores, dataset), panel=panel, rules=rules, batch_weight=batch_weight
    )
    ranking["name"] = method_names(ranking)
    shown = ranking[ranking["status"] == OK]

    figure = Figure(figsize=(5, 5))
    axes = figure.add_subplot(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    along = np.array([1 - batch_weight, -batch_weight])
    for overall in np.arange(1, 10) / 10:
        line = overall + np.outer([-3, 3], along)
        axes.plot(*line.T, color="#e4e4e4", linewidth=0.7, zorder=0)
    for row in shown[::-1].itertuples():
        style = _marker(palette[row.method], MARKERS[row.features, row.output], row.scaling)
        axes.plot(row.batch, row.bio, **style)
    axes.set(xlabel="Batch correction", ylabel="Bio conservation")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(shorten(dataset), loc="left", size=13, weight="bold")

    legend = [
        Line2D([], [], label=row.name, **_marker(palette[row.method]))
        for row in shown.drop_duplicates("method").itertuples()
    ]
    legend.append(Line2D([], [], linestyle="none", label=" "))
    legend += [
        Line2D([], [], label=", ".join(kind), **_marker("black", MARKERS[kind]))
        for kind in sorted(set(zip(shown["features"], shown["output"], strict=True)))
    ]
    if (shown["scaling"] == "scaled").any():
        legend.append(Line2D([], [], label="open: scaled", **_marker("black", "o", "scaled")))
    columns = -(-len(legend) // LEGEND_ROWS)
    axes.legend(
        handles=legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=columns
    )

    absent = ranking.loc[ranking["status"] != OK, "name"].unique()
    notes = [
        f"The {as_panel(panel).name} panel, under the {rules} rules.",
        "Grey lines join equal overall scores.",
        label_note(ranking),
        f"Some runs have no score: {', '.join(absent)}." if len(absent) else "",
    ]
    caption = "\n".join(filter(None, notes))
    axes.text(0, -0.14, caption, transform=axes.transAxes, va="top", size=8, color=FAINT)
    return figure


def _marker(colour: str, shape: str = "o", scaling: str = "unscaled") -> dict[str, Any]:
    face = "none" if scaling == "scaled" else colour
    return {"marker": shape, "ms": 7, "color": colour, "mfc": face, "mew": 1.4, "linestyle": "none"}
