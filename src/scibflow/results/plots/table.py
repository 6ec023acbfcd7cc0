"""A table of text, bars and circles, laid out in inches and sized to its contents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Rectangle
from matplotlib.textpath import text_to_path

from scibflow.core.plots.style import ALARM, FAINT, INK, STRIPE, Figure

ROW = 0.34
PAD = 0.08
BAR_WIDTH = 0.95
CIRCLE_WIDTH = 0.38
HEADER_ANGLE = 45


class Table:
    """A figure that is built up as a table, one column at a time from left to right.

    Row 0 is at the top, and the headers are above it. The y axis points down.
    """

    def __init__(self, n_rows: int) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.rows = (np.arange(n_rows) + 0.5) * ROW
        self.right = 0.0
        self.header_height = ROW

    def text(self, header: str, cells: Sequence[str], colour: str = INK) -> None:
        """Add a column of text, as wide as its longest entry."""
        widest = max(_width(header, "bold"), *map(_width, cells), 0)
        left = self._advance(widest + 2 * PAD) + PAD
        self._write(left, -ROW / 2, header, weight="bold")
        for y, cell in zip(self.rows, cells, strict=True):
            self._write(left, y, cell, color=colour)

    def bars(
        self, header: str, values: Sequence[float], palette: str, absent: Sequence[str]
    ) -> None:
        """Add a column of bars from 0 to 1. A row whose value is NaN shows its `absent` text."""
        left = self._advance(BAR_WIDTH + 2 * PAD) + PAD
        self._write(left, -ROW / 2, header, weight="bold")
        for y, value, text in zip(self.rows, values, absent, strict=True):
            if np.isnan(value):
                self._write(left, y, text, color=ALARM)
                continue
            fill, ink = _shade(palette, value)
            length = np.clip(value, 0, 1) * BAR_WIDTH
            self.axes.add_artist(Rectangle((left, y - 0.11), length, 0.22, color=fill, linewidth=0))
            inside = length > 0.38  # the bar has room for its number
            x = left + 0.04 + (0 if inside else length)
            self._write(x, y, f"{value:.2f}", color=ink if inside else INK, size=8)

    def circles(
        self, header: str, cells: Sequence[str], strengths: Sequence[float], palette: str
    ) -> None:
        """Add a column of texts, each on a circle as large and dark as its strength, if any."""
        x = self._advance(CIRCLE_WIDTH) + CIRCLE_WIDTH / 2
        self._write(x - 0.03, -0.1, header, rotation=HEADER_ANGLE, rotation_mode="anchor", size=8)
        rise = _width(header) * np.sin(np.radians(HEADER_ANGLE))
        self.header_height = max(self.header_height, rise + 0.1)
        for y, cell, strength in zip(self.rows, cells, strengths, strict=True):
            ink = FAINT
            if not np.isnan(strength):
                fill, ink = _shade(palette, strength)
                radius = 0.115 + 0.045 * np.clip(strength, 0, 1)
                self.axes.add_artist(Circle((x, y), radius, color=fill, lw=0))
            self._write(x, y, cell, color=ALARM if cell == "fail" else ink, size=6.5, ha="center")

    def finish(self, title: str, notes: Sequence[str]) -> Figure:
        """Add the stripes, a title and a line for each note, and size the figure to the table."""
        bottom = len(self.rows) * ROW
        for y in self.rows[::2]:
            stripe = Rectangle((0, y - ROW / 2), self.right, ROW, color=STRIPE, lw=0, zorder=0)
            self.axes.add_artist(stripe)
        self.axes.hlines([0, bottom], 0, self.right, color=INK, linewidth=0.8, clip_on=False)
        self._write(PAD, -self.header_height - 0.12, title, size=13, weight="bold")
        caption = "\n".join(filter(None, notes))
        self._write(PAD, bottom + 0.1, caption, va="top", size=8, color=FAINT, linespacing=1.5)
        top = -self.header_height - 0.3
        self.axes.set(xlim=(0, self.right), ylim=(bottom, top))
        self.figure.set_size_inches(self.right, bottom - top)
        return self.figure

    def _advance(self, width: float) -> float:
        """Make room for a column, and return its left edge."""
        self.right += width
        return self.right - width

    def _write(self, x: float, y: float, text: str, **style: Any) -> None:
        style.setdefault("va", "center_baseline")
        self.axes.text(x, y, text, **style)


def _width(text: str, weight: str = "normal") -> float:
    """Return a text's width in inches."""
    font = FontProperties(weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def _shade(palette: str, strength: float) -> tuple[Any, str]:
    """Return the colour map's fill for a strength from 0 to 1, and an ink that reads on it."""
    fill = colormaps[palette](0.15 + 0.7 * float(np.clip(strength, 0, 1)))
    brightness = np.dot(fill[:3], [0.3, 0.59, 0.11])
    return fill, "white" if brightness < 0.55 else INK
