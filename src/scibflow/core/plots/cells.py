"""Drawing cells: points coloured by a column, and densities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from scibflow.core.plots.style import COLOURS, Figure, shorten

LEGEND_ROWS = 20


def panels(
    count: int, size: tuple[float, float], most_across: int = 4
) -> tuple[Figure, list[Axes]]:
    across = min(count, most_across)
    down = -(-count // across)
    figure = Figure((size[0] * across + 1.5, size[1] * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def as_groups(values: Any) -> pd.Categorical:
    groups = pd.Categorical(values).remove_unused_categories()
    groups = groups.rename_categories(groups.categories.astype(str))
    if not groups.isna().any():
        return groups
    return groups.set_categories(groups.categories.union(["unknown"], sort=False)).fillna("unknown")


def palette(names: Sequence[str]) -> dict[str, Any]:
    if len(names) <= len(COLOURS):
        return dict(zip(names, COLOURS, strict=False))
    # Neighbouring names get distant hues.
    hues = colormaps["turbo"](np.arange(len(names)) * 0.618 % 1 * 0.94 + 0.03)
    return dict(zip(names, map(tuple, hues), strict=True))


def add_legend(figure: Figure, colours: dict[str, Any], title: str | None = None) -> None:
    handles = [Line2D([], [], marker="o", color=c, linestyle="none") for c in colours.values()]
    names, columns = [shorten(name) for name in colours], -(-len(colours) // LEGEND_ROWS)
    options = {"loc": "outside right upper", "frameon": False, "alignment": "left"}
    figure.legend(handles, names, title=title, ncols=columns, **options)  # type: ignore[call-overload]


def points(axes: Axes, places: Any, **style: Any) -> Any:
    """Draw in a shuffled order, so that no group hides another; `c` may be one colour per cell."""
    order = np.random.default_rng(0).permutation(len(places))
    if not isinstance(style.get("c", ""), str):
        style["c"] = np.asarray(style["c"])[order]
    size = np.clip(20_000 / len(places), 0.5, 12)
    x, y = np.asarray(places)[order, :2].T
    return axes.scatter(x, y, s=size, lw=0, rasterized=True, **style)


def coloured_points(figure: Figure, views: Sequence[tuple[Axes, Any]], values: pd.Series) -> None:
    """Colour the same cells in each view by numbers or by groups, with one key."""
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
