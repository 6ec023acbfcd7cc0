"""The figure of one Coralysis run as a tree of its rounds' clusters."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Circle, Wedge

from scibflow.coralysis.inspection import coralysis_probabilities
from scibflow.core.plots.cells import add_legend, as_groups, palette
from scibflow.core.plots.style import COLOURS, FAINT, Figure, styled
from scibflow.core.slots import column

# In the axes' units, of which neighbouring leaves are one apart.
LEVEL_HEIGHT = 2.0
INCHES_PER_UNIT = 0.55

# A round and one of its clusters. The root, which holds all cells, is round 0.
Node = tuple[int, int]
ROOT = (0, 0)


@styled
def coralysis_tree(
    adata: AnnData, color: str | None = None, *, run: int = 0, key: str = "coralysis"
) -> Figure:
    """Draw a run's clusters by size, each under the cluster that most of its cells came from.

    Parameters
    ----------
    adata
        A result of `sf.tl.coralysis`.
    color
        "probability" for each cluster's median, or an `obs` column for a pie of its values.
    run
        The run, from 0.
    key
        The `key_added` of `sf.tl.coralysis`.
    """
    probabilities = coralysis_probabilities(adata, run=run, key=key)[run]
    rounds = probabilities.columns.unique("round")
    by_round = {level: probabilities[level].to_numpy().argmax(axis=1) for level in rounds}
    clusters = pd.DataFrame({0: 0, **by_round})
    parents = _parents(clusters)
    positions = _horizontal_positions(parents)
    figure, axes = _empty_tree(rounds, width=max(positions.values()) + 2)

    groups = None
    colours = {}
    if color is not None and color != "probability":
        groups = as_groups(column(adata.obs, str(color)))
        colours = palette(groups.categories)

    for (level, cluster), x in positions.items():
        cells = clusters[level].to_numpy() == cluster
        y = LEVEL_HEIGHT * level
        radius = 0.2 + 0.55 * np.sqrt(cells.mean())  # the area grows with the share of cells
        if level > 0:
            parent_x = positions[parents[level, cluster]]
            axes.plot([parent_x, x], [y - LEVEL_HEIGHT, y], color=FAINT, linewidth=0.8, zorder=0)
        name = f"{cluster}: {cells.sum()}" if level > 0 else str(cells.sum())
        backing = {"fc": "white", "ec": "none", "pad": 0.5}
        axes.text(x, y + radius + 0.08, name, ha="center", va="top", size=6.5, bbox=backing)

        if groups is not None:
            shares = groups[cells].value_counts() / cells.sum()
            for group, end in shares.cumsum()[shares > 0].items():
                angles = 360 * (end - shares[group]), 360 * end
                axes.add_patch(Wedge((x, y), radius, *angles, color=colours[group], linewidth=0))
        elif color == "probability":
            median = np.median(probabilities[level][cluster][cells]) if level > 0 else 1.0
            axes.add_patch(Circle((x, y), radius, color=colormaps["viridis"](float(median))))
        else:
            axes.add_patch(Circle((x, y), radius, color=COLOURS[0]))

    if colours:
        add_legend(figure, colours, color)
    elif color:
        figure.colorbar(
            ScalarMappable(cmap="viridis"), ax=axes, label="Median probability", shrink=0.5
        )
    axes.set_title(f"Run {run} (cluster: cells)", size=10)
    return figure


def _empty_tree(rounds: pd.Index, width: float) -> tuple[Figure, Axes]:
    """Make a figure with a labelled level for each round, below one for the root."""
    size = INCHES_PER_UNIT * width + 2, INCHES_PER_UNIT * LEVEL_HEIGHT * (len(rounds) + 1)
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlim=(-1, width - 1), frame_on=False, xticks=[])
    axes.set_ylim(LEVEL_HEIGHT * len(rounds) + 1, -1)
    axes.set_yticks(LEVEL_HEIGHT * rounds.to_numpy(), [f"Round {level}" for level in rounds])
    axes.tick_params(length=0)
    return figure, axes


def _parents(clusters: pd.DataFrame) -> dict[Node, Node]:
    """Given cells x rounds of clusters, find where most of each cluster was a round earlier."""
    parents = {}
    for level in clusters.columns[1:]:
        shared_cells = pd.crosstab(clusters[level], clusters[level - 1])
        for cluster, parent in shared_cells.idxmax(axis=1).items():
            parents[level, cluster] = level - 1, parent
    return parents


def _horizontal_positions(parents: dict[Node, Node]) -> dict[Node, float]:
    """Set the leaves one apart, and each other node over the mean of its children."""
    positions: dict[Node, float] = {}

    def place(node: Node) -> float:
        children = [place(child) for child, parent in parents.items() if parent == node]
        if children:
            positions[node] = sum(children) / len(children)
        else:
            positions[node] = max(positions.values(), default=-1) + 1
        return positions[node]

    place(ROOT)
    return positions
