"""Figures of what lies under the totals: metrics, cell types and cells."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from natsort import natsort_keygen

from scibflow.core.errors import require
from scibflow.core.plots.cells import as_groups, palette, points
from scibflow.core.plots.heatmap import heatmap
from scibflow.core.plots.style import Figure, shorten
from scibflow.metrics.catalog import METRICS
from scibflow.results.folder import Results
from scibflow.results.plots.common import (
    finish,
    label_note,
    method_names,
    of_results,
    variant_names,
)
from scibflow.results.ranking.score_matrix import VARIANT

# More rows or columns, or more entries in a legend, could not be read.
MOST_GROUPS, MOST_IN_LEGEND = 250, 72
UMAPS_ACROSS = 5


@of_results
def metric_heatmap(results: Results, dataset: str) -> Figure:
    """Draw every metric, z-scored over the variants."""
    matrix, ranking = results.score_matrix(dataset), results.ranking(dataset)
    shown = ranking[matrix.finished[ranking.index] & matrix.rivals[ranking.index]]
    titles = [METRICS[name].title for name in matrix.metrics]
    raw = pd.DataFrame(matrix.values[shown.index], variant_names(shown), titles).dropna(
        axis=1, how="all"
    )
    figure = heatmap((raw - raw.mean()) / raw.std().clip(1e-9), "z-score", diverging=True)
    notes = ["Batch metrics come first. Higher is better; blank has no value.", label_note(shown)]
    return finish(figure.axes[0], dataset, notes)


@of_results
def type_scores(results: Results, dataset: str) -> Figure:
    """Draw how well each cell type holds together in each method's best run."""
    best, rows = results.best_runs(dataset), results.rows("by_label", dataset)
    rows = rows[rows["metric"] == "label_purity"].merge(best[VARIANT])
    sizes = _counts(results, dataset).sum(axis=0).sort_values(ascending=False)
    table = rows.pivot_table("value", "method", "label").reindex(best["method"])
    table = table[sizes.index.intersection(table.columns)[-MOST_GROUPS:]]
    table.columns = [f"{shorten(label)} ({sizes[label]:,.0f})" for label in table.columns]
    figure = heatmap(table.set_axis(method_names(best)), "Label purity", numbers=True)
    notes = (
        "The share of a cell's neighbours that have its type. Types are by their number of cells."
    )
    return finish(figure.axes[0], dataset, [notes, label_note(best)])


@of_results
def composition(results: Results, dataset: str) -> Figure:
    """Draw the number of cells of each label in each batch."""
    counts = _counts(results, dataset).rename(columns={"": "(no label)"})
    shown = counts.loc[
        counts.sum(axis=1).rank(ascending=False, method="first") <= MOST_GROUPS,
        counts.sum(axis=0).rank(ascending=False, method="first") <= MOST_GROUPS,
    ]
    figure = heatmap(shown, "Cells", numbers=True, counts=True, ylabel="Batch")
    cut = f"Only the {MOST_GROUPS} largest of each are shown." * (shown.size < counts.size)
    return finish(figure.axes[0], dataset, ["Cells by batch and label; blank has none.", cut])


@of_results
def umaps(results: Results, dataset: str) -> Figure:
    """Draw each method's best run, by batch and by label."""
    cells = results.rows("umaps", dataset)
    require(len(cells), f"No run on {dataset!r} has a UMAP.")
    runs = (
        cells[VARIANT]
        .drop_duplicates()
        .merge(results.rows("scores", dataset).drop_duplicates(VARIANT))
    )
    keys = ["batch", "label"] if (cells["label"] != "").any() else ["batch"]
    down = -(-len(runs) // UMAPS_ACROSS)
    across = -(-len(runs) // down)
    figure = Figure((2.1 * across, 2.15 * down * len(keys)))
    grid = figure.add_gridspec(
        down * len(keys), across, left=0, bottom=0, right=1, top=1, wspace=0.05, hspace=0.25
    )
    legend = []
    for level, key in enumerate(keys):
        groups = as_groups(cells[key].replace("", None))
        colours = palette(groups.categories)
        by_cell = to_rgba_array(list(colours.values()))[groups.codes]
        for place, (run, name) in enumerate(
            zip(runs.itertuples(), method_names(runs), strict=True)
        ):
            axes = figure.add_subplot(grid[place // across * len(keys) + level, place % across])
            own = (cells["method"] == run.method).to_numpy()
            points(axes, cells.loc[own, ["x", "y"]], c=by_cell[own]).set_sizes(
                [np.clip(5000 / own.sum(), 2, 9)]
            )
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=True, color="#d9d9d9")
            if not level:
                axes.set_title(f"{shorten(name, 26)}\n{run.features}, {run.scaling}", size=9)
        legend.append(Line2D([], [], ls="", label=f"{key.upper()} ({len(colours)})"))
        listed = colours if len(colours) <= MOST_IN_LEGEND else {}
        legend += [
            Line2D([], [], marker="o", ls="", c=c, label=f" {shorten(n)}")
            for n, c in listed.items()
        ]
    n_cells = len(cells) // len(runs)
    notes = [f"UMAPs of {n_cells:,} cells, by {' and, below, by '.join(keys)}.", label_note(runs)]
    return finish(axes, dataset, notes, legend)


def _counts(results: Results, dataset: str) -> pd.DataFrame:
    rows = results.rows("composition", dataset).query("column == 'label'")
    return (
        rows.pivot(index="batch", columns="group", values="cells")
        .astype(float)
        .sort_index(key=natsort_keygen())
    )
