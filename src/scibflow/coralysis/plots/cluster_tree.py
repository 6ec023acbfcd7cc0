"""One Coralysis run as a tree of its rounds' clusters."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Circle, Wedge

from scibflow import get
from scibflow.core.plots.cells import add_legend, as_groups, palette
from scibflow.core.plots.style import COLOURS, FAINT, Figure, styled
from scibflow.core.slots import column

LEVEL_HEIGHT = 2.0


@styled
def coralysis_tree(
    adata: AnnData, color: str | None = None, *, run: int = 0, key: str = "coralysis"
) -> Figure:
    """Draw a run's clusters by size, each under the cluster that most of its cells came from.

    `color` is "probability" for each cluster's median, or an `obs` column for its mix.
    """
    table = get.coralysis_probabilities(adata, run=run, key=key)[run]
    rounds = table.columns.unique("round")
    calls = pd.DataFrame({0: 0, **{r: table[r].to_numpy().argmax(axis=1) for r in rounds}})
    places, parents = _layout(calls)
    width = max(places.values()) + 2
    figure = Figure(
        (0.55 * width + 2, 0.55 * LEVEL_HEIGHT * (len(rounds) + 1)), layout="constrained"
    )
    axes = figure.add_subplot(aspect="equal", xlim=(-1, width - 1), frame_on=False, xticks=[])
    axes.set_ylim(LEVEL_HEIGHT * len(rounds) + 1, -1)
    axes.set_yticks(LEVEL_HEIGHT * rounds.to_numpy(), [f"Round {r}" for r in rounds])
    axes.tick_params(length=0)
    mix = None if color in (None, "probability") else as_groups(column(adata.obs, str(color)))
    colours = {} if mix is None else palette(mix.categories)

    for (level, cluster), x in places.items():
        cells, centre = calls[level].to_numpy() == cluster, (x, LEVEL_HEIGHT * level)
        radius = 0.2 + 0.55 * np.sqrt(cells.mean())
        if level:
            above = places[level - 1, parents[level, cluster]], centre[1] - LEVEL_HEIGHT
            axes.plot(*zip(above, centre, strict=True), color=FAINT, linewidth=0.8, zorder=0)
        name = f"{cluster}: {cells.sum()}" if level else str(cells.sum())
        backing = {"fc": "white", "ec": "none", "pad": 0.5}
        axes.text(x, centre[1] + radius + 0.08, name, ha="center", va="top", size=6.5, bbox=backing)
        if mix is not None:
            shares = mix[cells].value_counts() / cells.sum()
            for group, end in shares.cumsum()[shares > 0].items():
                angles = 360 * (end - shares[group]), 360 * end
                axes.add_patch(Wedge(centre, radius, *angles, color=colours[group], linewidth=0))
        elif color:
            median = np.median(table[level][cluster][cells]) if level else 1.0
            axes.add_patch(Circle(centre, radius, color=colormaps["viridis"](float(median))))
        else:
            axes.add_patch(Circle(centre, radius, color=COLOURS[0]))
    if colours:
        add_legend(figure, colours, color)
    elif color:
        figure.colorbar(
            ScalarMappable(cmap="viridis"), ax=axes, label="Median probability", shrink=0.5
        )
    axes.set_title(f"Run {run} (cluster: cells)", size=10)
    return figure


def _layout(calls: pd.DataFrame) -> tuple[dict[tuple[int, int], float], dict[tuple[int, int], int]]:
    """Return each (round, cluster)'s place across the page, and its parent."""
    parents = {
        (level, cluster): parent
        for level in calls.columns[1:]
        for cluster, parent in pd.crosstab(calls[level], calls[level - 1]).idxmax(axis=1).items()
    }
    places: dict[tuple[int, int], float] = {}

    def place(level: int, cluster: int) -> float:
        children = [node for node, up in parents.items() if (node[0] - 1, up) == (level, cluster)]
        below = [place(*child) for child in children]
        places[level, cluster] = (
            sum(below) / len(below) if below else max(places.values(), default=-1) + 1
        )
        return places[level, cluster]

    place(0, 0)
    return places, parents
