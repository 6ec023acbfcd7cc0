"""Drawing cells: points coloured by a column, and densities."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from scibflow.core.plots.style import COLOURS, Figure, shorten

LEGEND_ROWS = 20
LEGEND_INCHES = 1.5


def panels(
    count: int, size: tuple[float, float], most_across: int = 4
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a grid of `count` axes, each of about `size` inches (width, height)."""
    across = min(count, most_across)
    down = ceil(count / across)
    width, height = size
    figure = Figure((width * across + LEGEND_INCHES, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def as_groups(values: Any) -> pd.Categorical:
    """Return values as categories with text names, in which a missing value is "unknown"."""
    groups = pd.Categorical(values).remove_unused_categories()
    groups = groups.rename_categories(groups.categories.astype(str))
    if not groups.isna().any():
        return groups
    return groups.set_categories(groups.categories.union(["unknown"], sort=False)).fillna("unknown")


def palette(names: Sequence[str]) -> dict[str, Any]:
    """Give each name a colour: a colour-blind-safe one, unless there are too many names."""
    if len(names) <= len(COLOURS):
        return dict(zip(names, COLOURS, strict=False))
    # Steps of the golden ratio give neighbouring names distant hues; the dark ends are left out.
    hues = colormaps["turbo"](np.arange(len(names)) * 0.618 % 1 * 0.94 + 0.03)
    return dict(zip(names, map(tuple, hues), strict=True))


def add_legend(figure: Figure, colours: dict[str, Any], title: str | None = None) -> None:
    """Add a legend of names and their colours to the right of the figure."""
    handles = [Line2D([], [], marker="o", color=c, linestyle="none") for c in colours.values()]
    figure.legend(
        handles,
        [shorten(name) for name in colours],
        title=title,
        ncols=ceil(len(colours) / LEGEND_ROWS),
        loc="outside right upper",
        frameon=False,
        alignment="left",
    )


def points(axes: Axes, places: Any, **style: Any) -> Any:
    """Draw cells as a scatter plot, in a shuffled order so that no group hides another.

    The first two columns of `places` are the coordinates. `style` goes to Matplotlib's `scatter`,
    and its `c` may hold one colour for each cell.
    """
    order = np.random.default_rng(0).permutation(len(places))
    if not isinstance(style.get("c", ""), str):
        style["c"] = np.asarray(style["c"])[order]
    size = np.clip(20_000 / len(places), 0.5, 12)
    x, y = np.asarray(places)[order, :2].T
    return axes.scatter(x, y, s=size, lw=0, rasterized=True, **style)


def coloured_points(figure: Figure, views: Sequence[tuple[Axes, Any]], values: pd.Series) -> None:
    """Draw the same cells on several axes, coloured by numbers or by groups, with one legend.

    Each view is a pair: the axes, and the cells' coordinates on them.
    """
    if pd.api.types.is_float_dtype(values):
        drawn = [points(axes, places, c=values, cmap="viridis") for axes, places in views]
        figure.colorbar(drawn[-1], label=str(values.name), shrink=0.7)
        return
    groups = as_groups(values)
    colours = palette(groups.categories)
    for axes, places in views:
        points(axes, places, c=to_rgba_array(list(colours.values()))[groups.codes])
    add_legend(figure, colours, str(values.name))


def densities(axes: Axes, values: Any, groups: pd.Categorical, colours: dict[str, Any]) -> None:
    """Draw each group's density of values from 0 to 1; a line where they are all the same."""
    import seaborn  # slow to import, and few figures need it

    for name, own in pd.Series(np.asarray(values)).groupby(groups, observed=True):
        if own.nunique() > 1:
            seaborn.kdeplot(x=own, color=colours[name], fill=True, clip=(0, 1), alpha=0.2, ax=axes)
        else:
            axes.axvline(own.iloc[0], color=colours[name])
    axes.set(xlim=(0, 1.01), xlabel="", ylabel="", yticks=[])
