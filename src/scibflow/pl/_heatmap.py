"""A labelled heatmap, sized to its table."""

from typing import Any

import numpy as np
import pandas as pd

from scibflow.pl._style import INK, Figure, shorten

CELL = 0.24


def heatmap(
    table: pd.DataFrame, key: str, *, diverging: bool = False, numbers: bool = False, **texts: str
) -> Figure:
    """Draw shares from 0 to 1, or values about 0; `texts` are the title and the axes' labels."""
    cell = 1.5 * CELL if numbers else CELL
    width, height = cell * max(table.shape[1], 1), cell * max(len(table), 1)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    values = table.to_numpy(dtype=float)
    limit = np.nanmax(np.abs(values), initial=1e-9)
    scale: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "vmax": 1}
    if diverging:
        scale = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    mesh = axes.pcolormesh(values, edgecolors="white", linewidth=0.4, **scale)
    axes.invert_yaxis()
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    names = [shorten(name) for name in table.columns]
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slant if max(map(len, names)) > 2 else {})
    axes.set_yticks(np.arange(len(table)) + 0.5, [shorten(name) for name in table.index])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(**texts)
    if numbers:
        for row, column in np.argwhere(values >= 0.005):
            value = values[row, column]
            ink = "white" if value > 0.55 else INK
            axes.text(
                column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", size=7, c=ink
            )
    bar = figure.add_axes((1 + 0.15 / width, 1 - 1.3 / height, 0.13 / width, 1.3 / height))
    figure.colorbar(mesh, cax=bar, label=key)
    return figure
