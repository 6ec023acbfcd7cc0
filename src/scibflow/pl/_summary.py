"""The summary tables, in the style of scIB's: circles for metrics, bars for totals."""

import numpy as np
import pandas as pd

from scibflow.catalog import FAILED, METRICS, NOT_RUN, OK, Panel, as_panel
from scibflow.pl._style import FAINT, Figure, label_note, method_names, one_dataset, shorten, styled
from scibflow.pl._table import Table
from scibflow.ranking import VARIANT, Rules, rank, rivals, scale

GROUPS = {"batch": ("Batch", "Blues"), "bio": ("Bio", "RdPu")}


@styled
def summary(
    scores: pd.DataFrame,
    dataset: str,
    *,
    panel: str | Panel = "scib",
    rules: Rules = "fair",
    batch_weight: float = 0.4,
) -> Figure:
    """Draw one dataset's ranking, from a table like `scores.tsv`."""
    panel = as_panel(panel)
    scores = rivals(one_dataset(scores, dataset), panel, rules)
    ranking = rank(scores, panel=panel, rules=rules, batch_weight=batch_weight)
    metrics = scale(scores, rules=rules)
    finished = ~ranking["status"].isin([FAILED, NOT_RUN])
    table = Table(len(ranking))
    table.text("", [_rank(*row) for row in ranking[["rank", "status"]].to_numpy()], FAINT)
    _describe_variants(table, ranking)
    table.bars("Overall", ranking["overall"], "YlGnBu", ranking["status"])

    left_out, unranked, any_failed = [], [], False
    for group, (header, palette) in GROUPS.items():
        table.bars(header, ranking[group], palette, [""] * len(ranking))
        for name in (name for name in panel.metrics if METRICS[name].group == group):
            column = ranking[VARIANT].merge(metrics[metrics["metric"] == name], "left", VARIANT)
            failed = (column["failed"] > 0) & finished
            if column["value"].isna().all() and not failed.any():
                left_out.append(METRICS[name].title)
                continue
            if column["scaled"].isna().all():
                unranked.append(METRICS[name].title)
            any_failed |= failed.any()
            cells = column["value"].map("{:.2f}".format, na_action="ignore").astype(object)
            cells = (cells + np.where(failed, "!", "")).fillna(
                failed.map({True: "fail", False: ""})
            )
            strengths = column["scaled"].where(column["value"].notna())
            table.circles(METRICS[name].title, cells, strengths, palette)

    estimated = "estimate" in scores and scores["estimate"].any()
    n_seeds = scores.groupby(VARIANT)["seed"].nunique().max() if "seed" in scores else 1
    seeds = f"means over up to {n_seeds} seeds" if n_seeds > 1 else "from one seed"
    return table.finish(
        shorten(dataset),
        [
            f"Overall = {batch_weight:g} batch + {1 - batch_weight:g} bio, on the {panel.name} "
            f"panel under the {rules} rules. Circles give raw scores, {seeds}.",
            "Their shade and the bars are rescaled over these rows. " + label_note(ranking),
            f"Shown but not ranked: {', '.join(unranked)}." if unranked else "",
            f"No value on this dataset: {', '.join(left_out)}." if left_out else "",
            "Some scores are estimates, as the data is large." if estimated else "",
            "! Failed for some seeds." if any_failed else "",
        ],
    )


@styled
def across_datasets(ranking: pd.DataFrame) -> Figure:
    """Draw the result of `rank_across`: each method's best variant, and its rank per dataset."""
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
    panel = "".join(ranking["panel"].unique())
    note = f"Ranks on the {panel} panel, of the best of each method's variants."
    return table.finish("Across datasets", [note, label_note(methods)])


def _describe_variants(table: Table, rows: pd.DataFrame) -> None:
    table.text("Method", method_names(rows))
    for column in "output", "features", "scaling":
        table.text(column.title(), rows[column], FAINT)


def _rank(value: float, status: str) -> str:
    return {OK: f"{value:g}", FAILED: "fail"}.get(status, "")
