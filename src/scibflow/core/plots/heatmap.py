"""A labelled heatmap, sized to its table."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.ticker import EngFormatter

from scibflow.core.plots.style import INK, Figure, shorten

CELL, LONGEST_SIDE = 0.24, 14
MOST_NUMBERS = 600


def heatmap(
    table: pd.DataFrame,
    key: str,
    *,
    diverging: bool = False,
    numbers: bool = False,
    counts: bool = False,
    **texts: str,
) -> Figure:
    """Draw shares, values about 0, or counts; `texts` are the title and the axes' labels."""
    numbers &= table.size <= MOST_NUMBERS
    cell = 1.6 * CELL if numbers else np.clip(LONGEST_SIDE / max(*table.shape, 1), CELL / 2, CELL)
    width, height = cell * max(table.shape[1], 1), cell * max(len(table), 1)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    values = table.to_numpy(dtype=float)
    limit = np.nanmax(np.abs(values), initial=1e-9)
    scale: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "vmax": 1}
    if diverging:
        scale = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    if counts:
        scale = {"cmap": "Blues", "norm": LogNorm(0.5, max(limit, 10))}
    mesh = axes.pcolormesh(
        values, edgecolors="white", linewidth=0.4 * (table.size <= MOST_NUMBERS), **scale
    )
    axes.invert_yaxis()
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    if cell < CELL * 0.9:  # slanted names would overlap
        slant = {"rotation": 90}
    names = [shorten(name) for name in table.columns]
    axes.set_xticks(
        np.arange(len(names)) + 0.5, names, **slant if max(map(len, names), default=0) > 2 else {}
    )
    axes.set_yticks(np.arange(len(table)) + 0.5, [shorten(name) for name in table.index])
    axes.tick_params(length=0, labelsize=9 if cell > CELL * 0.7 else 7)
    axes.spines[:].set_visible(False)
    axes.set(**texts)
    if numbers:
        mostly_zero = np.mean(values < 0.005) > 0.4  # as a confusion matrix is
        for row, column in np.argwhere(values >= 0.005 * mostly_zero):
            value = values[row, column]
            ink = "white" if np.asarray(mesh.norm(value)) > 0.6 else INK
            text = (
                EngFormatter(sep="")(float(f"{value:.2g}"))
                if counts and value > 9999
                else f"{value:.{0 if counts else 2}f}"
            )
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, c=ink)
    bar = figure.add_axes((1 + 0.15 / width, 1 - 1.3 / height, 0.13 / width, 1.3 / height))
    figure.colorbar(mesh, cax=bar, label=key, format="{x:,g}")
    return figure
