"""Whether the winner depends on the choices that ranking takes."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from scibflow.metrics.catalog import Panel
from scibflow.results.ranking.scheme import available_rescalings
from scibflow.results.ranking.score_matrix import VARIANT, ScoreMatrix

WEIGHTS = np.arange(21) / 20
COLUMNS = ["change", "setting", *VARIANT, "title", "holds"]


def robustness(board: ScoreMatrix, panels: Iterable[Panel]) -> pd.DataFrame:
    """Name the first of the methods without labels after each change, and whether it `holds`."""
    if (winner := _winner(board)) is None:
        return pd.DataFrame(columns=COLUMNS)
    rows = [
        {
            "change": change,
            "setting": setting,
            **first,
            "holds": first["method"] == winner["method"],
        }
        for change, setting, changed in _changes(board, panels, winner["method"])
        if (first := _winner(changed)) is not None
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _changes(
    board: ScoreMatrix, panels: Iterable[Panel], winner: str
) -> Iterator[tuple[str, str, ScoreMatrix]]:
    scheme = board.scheme
    for weight in WEIGHTS:
        yield "batch weight", f"{weight:g}", board.but(batch_weight=weight)
    for panel in panels:
        if panel.name != scheme.panel.name:
            yield "panel", panel.name, board.but(panel=panel)
    for rescale in available_rescalings(has_controls=not board.rivals.all()):
        if rescale != scheme.rescale:
            yield "rescaling", rescale, board.but(rescale=rescale)
    for metric in board.metrics[
        np.isfinite(board.line.slope) & board.metrics.isin(scheme.panel.metrics)
    ]:
        rest = tuple(name for name in scheme.panel.metrics if name != metric)
        yield "without metric", metric, board.but(panel=scheme.panel._replace(metrics=rest))
    for method, title in (
        board.variants[board.rivals][["method", "title"]].drop_duplicates().to_numpy()
    ):
        if method != winner:
            yield (
                "without rival",
                title,
                board.only((board.variants["method"] != method).to_numpy()),
            )


def _winner(board: ScoreMatrix) -> pd.Series | None:
    overall = board.totals["overall"][board.rivals & (board.variants["labels"] == "none")].dropna()
    return board.variants.loc[overall.round(12).idxmax()] if len(overall) else None
