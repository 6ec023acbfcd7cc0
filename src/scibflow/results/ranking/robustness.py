"""Whether the winner depends on the choices that ranking takes."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from scibflow.metrics.catalog import Panel
from scibflow.results.ranking.scheme import available_rescalings
from scibflow.results.ranking.score_matrix import VARIANT, ScoreMatrix

WEIGHTS = np.arange(21) / 20
COLUMNS = ["change", "setting", *VARIANT, "title", "holds"]


def robustness(matrix: ScoreMatrix, panels: Iterable[Panel]) -> pd.DataFrame:
    """Name the first of the methods without labels after each change, and whether it `holds`."""
    if (winner := _winner(matrix)) is None:
        return pd.DataFrame(columns=COLUMNS)
    rows = [
        {
            "change": change,
            "setting": setting,
            **first,
            "holds": first["method"] == winner["method"],
        }
        for change, setting, changed in _changes(matrix, panels, winner["method"])
        if (first := _winner(changed)) is not None
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _changes(
    matrix: ScoreMatrix, panels: Iterable[Panel], winner: str
) -> Iterator[tuple[str, str, ScoreMatrix]]:
    scheme = matrix.scheme
    for weight in WEIGHTS:
        yield "batch weight", f"{weight:g}", matrix.but(batch_weight=weight)
    for panel in panels:
        if panel.name != scheme.panel.name:
            yield "panel", panel.name, matrix.but(panel=panel)
    for rescale in available_rescalings(has_controls=not matrix.rivals.all()):
        if rescale != scheme.rescale:
            yield "rescaling", rescale, matrix.but(rescale=rescale)
    for metric in matrix.metrics[
        np.isfinite(matrix.rescaling.slope) & matrix.metrics.isin(scheme.panel.metrics)
    ]:
        rest = tuple(name for name in scheme.panel.metrics if name != metric)
        yield "without metric", metric, matrix.but(panel=scheme.panel._replace(metrics=rest))
    for method, title in (
        matrix.variants[matrix.rivals][["method", "title"]].drop_duplicates().to_numpy()
    ):
        if method != winner:
            yield (
                "without rival",
                title,
                matrix.only((matrix.variants["method"] != method).to_numpy()),
            )


def _winner(matrix: ScoreMatrix) -> pd.Series | None:
    overall = matrix.totals["overall"][
        matrix.rivals & (matrix.variants["labels"] == "none")
    ].dropna()
    return matrix.variants.loc[overall.round(12).idxmax()] if len(overall) else None
