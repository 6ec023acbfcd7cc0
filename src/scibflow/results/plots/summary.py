"""The summary tables, in the style of scIB's: circles for metrics, bars for totals."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scibflow.core.plots.style import FAINT, Figure, shorten, styled
from scibflow.metrics.catalog import FAILED, METRICS, OK
from scibflow.results.folder import Results
from scibflow.results.plots.common import label_note, method_names, of_results, opened, scheme_note
from scibflow.results.plots.table import Table
from scibflow.results.ranking import rank_across

GROUPS = {"batch": ("Batch", "Blues"), "bio": ("Bio", "RdPu")}


@of_results
def summary(results: Results, dataset: str) -> Figure:
    """Draw one dataset's ranking."""
    ranking, matrix = results.ranking(dataset), results.score_matrix(dataset)
    rows, table = ranking.index, Table(len(ranking))
    table.text("", [_rank(*row) for row in ranking[["rank", "status"]].to_numpy()], FAINT)
    _describe_variants(table, ranking)
    table.bars(
        "Overall", ranking["overall"], "YlGnBu", ranking["status"].replace("not applicable", "n/a")
    )

    left_out, unranked, any_failed = [], [], False
    for group, (header, palette) in GROUPS.items():
        table.bars(header, ranking[group], palette, [""] * len(ranking))
        shown = [*matrix.scheme.panel.metrics, "condition_kept"]
        for name in matrix.metrics[matrix.metrics.isin(shown)]:
            column, title = matrix.metrics.get_loc(name), METRICS[name].title
            values, scaled = matrix.values[rows, column], matrix.scaled[rows, column]
            failed = (matrix.failed[rows, column] > 0) & matrix.finished[rows]
            if METRICS[name].group != group:
                continue
            if np.isnan(values).all() and not failed.any():
                left_out += [title] * (name in matrix.scheme.panel.metrics)
                continue
            if np.isnan(scaled).all() or name not in matrix.scheme.panel.metrics:
                unranked.append(title)
                scaled = scaled * np.nan
            any_failed |= failed.any()
            cells = [
                "fail" * int(lost) if np.isnan(value) else f"{value:.2f}" + "!" * int(lost)
                for value, lost in zip(values, failed, strict=True)
            ]
            table.circles(title, cells, list(scaled + 0 * values), palette)

    scores, n_seeds = results.rows("scores", dataset), ranking["seeds"].max()
    seeds = f"means over up to {n_seeds} seeds" if n_seeds > 1 else "from one seed"
    return table.finish(
        shorten(dataset),
        [
            scheme_note(results),
            f"Circles give raw scores, {seeds}; their shade is rescaled. " + label_note(ranking),
            "" if matrix.rivals.all() else "The rows without a rank are controls.",
            f"Shown but not ranked: {', '.join(unranked)}." if unranked else "",
            f"No value on this dataset: {', '.join(left_out)}." if left_out else "",
            "Some scores are estimates, as the data is large."
            * bool(np.any(scores.get("estimate"))),
            "! Failed for some seeds." if any_failed else "",
        ],
    )


@styled
def across_datasets(results: Results | str | Path, **options: Any) -> Figure:
    """Draw each method's best variant, and its rank on each dataset."""
    results = opened(results, **options)
    ranking = rank_across(results.ranking())
    methods = ranking.drop_duplicates("method")
    table = Table(len(methods))
    _describe_variants(table, methods)
    table.text("Variants", methods["variants"].map(str), FAINT)
    if methods["datasets"].nunique() > 1:
        table.text("Datasets", methods["datasets"].map(str), FAINT)
    table.text("Mean rank", methods["mean_rank"].map("{:.2f}".format))
    for dataset, rows in ranking.groupby("dataset"):
        rows = methods[["method"]].merge(rows, "left")
        cells = [_rank(*row) for row in rows[["rank", "status"]].to_numpy()]
        strengths = 1 - (rows["rank"] - 1) / max(rows["rank"].count() - 1, 1)
        table.circles(shorten(dataset), cells, strengths.where(rows["status"] == OK), "YlGnBu")
    note = f"Ranks on the {results.scheme.panel.name} panel, of each method's best variant."
    return table.finish("Across datasets", [note, label_note(methods)])


def _describe_variants(table: Table, rows: pd.DataFrame) -> None:
    table.text("Method", method_names(rows))
    for column in "output", "features", "scaling":
        table.text(column.title(), rows[column], FAINT)


def _rank(value: float, status: str) -> str:
    return "fail" if status == FAILED else f"{value:g}" if status == OK and value > 0 else ""
