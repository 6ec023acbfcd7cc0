"""Whether the winner depends on the choices that ranking takes."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from scibflow.metrics.catalog import Panel
from scibflow.results.ranking.scheme import available_rescalings
from scibflow.results.ranking.score_matrix import VARIANT, ScoreMatrix

BATCH_WEIGHTS = np.arange(21) / 20
COLUMNS = ["change", "setting", *VARIANT, "title", "holds"]


def robustness(matrix: ScoreMatrix, panels: Iterable[Panel]) -> pd.DataFrame:
    """Rank again with one choice changed at a time, and see whether the winner stays first.

    The winner is the best variant that takes no labels. The result has a row for each kind of
    `change` and its `setting`, with the variant that then wins, and `holds` if its method is the
    winner's. The `panels` are tried in place of the scheme's.
    """
    if (winner := _winner(matrix)) is None:
        return pd.DataFrame(columns=COLUMNS)
    rows = []
    for change, setting, changed in _changes(matrix, panels, winner["method"]):
        if (first := _winner(changed)) is not None:
            holds = first["method"] == winner["method"]
            rows.append({"change": change, "setting": setting, **first, "holds": holds})
    return pd.DataFrame(rows, columns=COLUMNS)


def _changes(
    matrix: ScoreMatrix, panels: Iterable[Panel], winner: str
) -> Iterator[tuple[str, str, ScoreMatrix]]:
    """Yield each kind of change, its setting, and the scores with that change made."""
    scheme = matrix.scheme
    for weight in BATCH_WEIGHTS:
        yield "batch weight", f"{weight:g}", matrix.but(batch_weight=weight)

    for panel in panels:
        if panel.name != scheme.panel.name:
            yield "panel", panel.name, matrix.but(panel=panel)

    for rescale in available_rescalings(has_controls=not matrix.rivals.all()):
        if rescale != scheme.rescale:
            yield "rescaling", rescale, matrix.but(rescale=rescale)

    counted = np.isfinite(matrix.rescaling.slope) & matrix.metrics.isin(scheme.panel.metrics)
    for metric in matrix.metrics[counted]:
        rest = tuple(name for name in scheme.panel.metrics if name != metric)
        yield "without metric", metric, matrix.but(panel=scheme.panel._replace(metrics=rest))

    rivals = matrix.variants[matrix.rivals][["method", "title"]].drop_duplicates()
    for method, title in rivals.to_numpy():
        if method != winner:
            others = (matrix.variants["method"] != method).to_numpy()
            yield "without rival", title, matrix.only(others)


def _winner(matrix: ScoreMatrix) -> pd.Series | None:
    """Return the best variant that takes no labels, if any has an overall score."""
    eligible = matrix.rivals & (matrix.variants["labels"] == "none")
    overall = matrix.totals["overall"][eligible].dropna()
    return matrix.variants.loc[overall.round(12).idxmax()] if len(overall) else None
