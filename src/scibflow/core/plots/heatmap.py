"""A labelled heatmap, sized to its table."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm
from matplotlib.ticker import EngFormatter

from scibflow.core.plots.style import INK, Figure, shorten

# Tiles shrink, to half their size at most, to keep the heatmap within its longest side.
TILE_INCHES = 0.24
LONGEST_SIDE_INCHES = 14
# A table with more entries is drawn without numbers or lines between its tiles.
MOST_NUMBERS = 600
# With two decimals, a smaller value reads as 0.00.
ROUNDS_TO_ZERO = 0.005


def heatmap(
    table: pd.DataFrame,
    key: str,
    *,
    diverging: bool = False,
    numbers: bool = False,
    counts: bool = False,
    **texts: str,
) -> Figure:
    """Draw a table as a heatmap; by default its values are shares, from 0 to 1.

    Parameters
    ----------
    table
        The values. Its index and columns label the axes.
    key
        The label of the colour bar.
    diverging
        The values lie on both sides of 0.
    numbers
        Write each value in its tile, unless the table is too large.
    counts
        The values are counts, and take a logarithmic scale.
    texts
        `title`, `xlabel` and `ylabel`.
    """
    is_small = table.size <= MOST_NUMBERS
    show_numbers = numbers and is_small
    if show_numbers:
        tile = 1.6 * TILE_INCHES
    else:
        tile = np.clip(LONGEST_SIDE_INCHES / max(*table.shape, 1), TILE_INCHES / 2, TILE_INCHES)
    width = tile * max(table.shape[1], 1)
    height = tile * max(table.shape[0], 1)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1))

    values = table.to_numpy(dtype=float)
    scale = _colour_scale(values, diverging=diverging, counts=counts)
    mesh = axes.pcolormesh(values, edgecolors="white", linewidth=0.4 if is_small else 0, **scale)
    axes.invert_yaxis()
    _label_rows_and_columns(axes, table, tile)
    axes.spines[:].set_visible(False)
    axes.set(**texts)
    if show_numbers:
        _write_numbers(axes, mesh, values, counts=counts)

    # The colour bar is 0.13 by 1.3 inches, whatever the size of the figure.
    bar = figure.add_axes((1 + 0.15 / width, 1 - 1.3 / height, 0.13 / width, 1.3 / height))
    figure.colorbar(mesh, cax=bar, label=key, format="{x:,g}")
    return figure


def _colour_scale(values: np.ndarray, *, diverging: bool, counts: bool) -> dict[str, Any]:
    limit = np.nanmax(np.abs(values), initial=1e-9)
    if counts:
        return {"cmap": "Blues", "norm": LogNorm(0.5, max(limit, 10))}
    if diverging:
        return {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    return {"cmap": "Blues", "vmin": 0, "vmax": 1}


def _label_rows_and_columns(axes: Axes, table: pd.DataFrame, tile: float) -> None:
    columns = [shorten(name) for name in table.columns]
    rows = [shorten(name) for name in table.index]
    slant: dict[str, Any]
    if all(len(name) <= 2 for name in columns):
        slant = {}
    elif tile < TILE_INCHES * 0.9:  # slanted names would overlap
        slant = {"rotation": 90}
    else:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **slant)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.tick_params(length=0, labelsize=9 if tile > TILE_INCHES * 0.7 else 7)


def _write_numbers(axes: Axes, mesh: QuadMesh, values: np.ndarray, *, counts: bool) -> None:
    # A table that is largely zeros, as a confusion matrix is, reads better without them.
    mostly_zero = np.mean(values < ROUNDS_TO_ZERO) > 0.4
    smallest_shown = ROUNDS_TO_ZERO if mostly_zero else 0
    for row, column in np.argwhere(values >= smallest_shown):
        value = values[row, column]
        ink = "white" if np.asarray(mesh.norm(value)) > 0.6 else INK
        text = _count_as_text(value) if counts else f"{value:.2f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, c=ink)


def _count_as_text(count: float) -> str:
    """Return a count in at most four characters: 12,345 is "12k"."""
    if count > 9999:
        return EngFormatter(sep="")(float(f"{count:.2g}"))
    return f"{count:.0f}"
