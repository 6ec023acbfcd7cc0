"""The colours, fonts and saving that all figures share."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import ParamSpec, TypeVar

from matplotlib import figure, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INK = "#1a1a1a"  # text
FAINT = "#707070"  # what matters less
STRIPE = "#f2f2f2"  # backgrounds
ALARM = "#b2182b"  # failures and warnings
# Okabe and Ito's colour-blind-safe set, without its yellow, and then some of Tol's.
COLOURS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#332288",
    "#882255",
    "#999933",
    "#44aa99",
    "#000000",
    "#aa4499",
    "#117733",
    "#cc6677",
    "#661100",
    "#ddcc77",
]
LONGEST_NAME = 48
DOTS_PER_INCH = 170


class Figure(figure.Figure):
    """A Matplotlib figure that shows itself in a notebook, whether or not pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", bbox_inches="tight")
        return image.getvalue()


def styled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function draw in the package's style, leaving Matplotlib's settings as they were.

    Users' names stay plain text (`$` starts no formula), and text stays editable in vector files.
    """

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with rc_context(
            {
                "font.size": 9,
                "text.color": INK,
                "text.parse_math": False,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "legend.frameon": False,
                "pdf.fonttype": 42,
                "svg.fonttype": "none",
            }
        ):
            return function(*args, **kwargs)

    return call


@styled
def save(drawing: figure.Figure, *paths: str | Path) -> None:
    """Write a figure in the formats that the paths' endings name."""
    drawing.set_dpi(DOTS_PER_INCH)
    # Laid out and measured once, not once more for each file.
    renderer = FigureCanvasAgg(drawing).get_renderer()
    if engine := drawing.get_layout_engine():
        engine.execute(drawing)
        drawing.set_layout_engine(None)
    box = drawing.get_tightbbox(renderer).padded(0.15)
    for path in paths:
        drawing.savefig(path, dpi=DOTS_PER_INCH, bbox_inches=box)


def shorten(name: object, longest: int = LONGEST_NAME) -> str:
    """Return a name as text, with its middle cut out if it has more than `longest` characters."""
    text = str(name)
    half = longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"
