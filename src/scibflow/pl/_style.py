"""What the figures share."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import ParamSpec, TypeVar

import pandas as pd
from matplotlib import figure, rc_context

from scibflow.errors import require_choice

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INK, FAINT, STRIPE, ALARM = "#1a1a1a", "#707070", "#f2f2f2", "#b2182b"
# Okabe and Ito's colour-blind-safe set, without its yellow, and then some of Tol's.
COLOURS = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255",
    "#999933", "#44aa99", "#000000", "#aa4499",
]  # fmt: skip
LONGEST_NAME = 48


class Figure(figure.Figure):
    """Shows itself in a notebook, whether or not pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", bbox_inches="tight")
        return image.getvalue()


def styled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep users' names as text (`$` is no formula), and keep text editable in vector files."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with rc_context(
            {
                "font.size": 9,
                "text.color": INK,
                "text.parse_math": False,
                "pdf.fonttype": 42,
                "svg.fonttype": "none",
            }
        ):
            return function(*args, **kwargs)

    return call


@styled
def save(drawing: figure.Figure, path: str | Path) -> None:
    """Write a figure in the format that the path's ending names."""
    drawing.savefig(path, dpi=170, bbox_inches="tight", pad_inches=0.15)


def one_dataset(scores: pd.DataFrame, dataset: str) -> pd.DataFrame:
    names = scores["dataset"].unique()
    require_choice("dataset", dataset, names)
    return scores[scores["dataset"] == dataset]


def shorten(name: object) -> str:
    text = str(name)
    half = LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def method_names(table: pd.DataFrame) -> list[str]:
    """Return each row's method as shown, with a dagger if it was given labels."""
    labels = table["labels"] if "labels" in table else ["none"] * len(table)
    titles = table["title" if "title" in table else "method"]
    return [shorten(t) + " †" * (given != "none") for t, given in zip(titles, labels, strict=True)]


def label_note(table: pd.DataFrame) -> str:
    given = set(table.get("labels", ())) - {"none"}
    return f"† Was given cell labels ({'; '.join(sorted(given))})." if given else ""
