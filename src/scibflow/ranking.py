"""From raw scores to ranks, within each dataset and across them."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from scibflow.catalog import FAILED, METRICS, NOT_APPLICABLE, NOT_RUN, OK, Panel, as_panel
from scibflow.errors import require, require_choice

__all__ = ["rank", "rank_across", "scale"]

Rules = Literal["fair", "published"]
VARIANT = ["method", "output", "features", "scaling"]
RUN = ["dataset", *VARIANT]
# Columns that describe a method, and pass from the scores to the rankings.
DESCRIPTIVE = ["title", "labels"]

SMALLEST_RANGE = 0.1
# Only expression outputs have these.
SHOWN_NOT_RANKED = ["hvg_overlap"]


def scale(scores: pd.DataFrame, *, rules: Rules = "fair") -> pd.DataFrame:
    """Average the seeds, and rescale each metric over its dataset's variants.

    `scores` has a row per value, as in `scores.tsv`; `seed` and `status` are optional. The result
    has the mean `value`, the share of seeds that `failed`, and `scaled`, which is NaN for a metric
    that takes no part in the ranking.
    """
    require_choice("rule set", rules, get_args(Rules))
    if "status" not in scores:
        scores = scores.assign(status=np.where(scores["value"].isna(), NOT_APPLICABLE, OK))
    table = (
        scores.assign(
            value=scores["value"].where(scores["status"] == OK),
            failed=(scores["status"] == FAILED).astype(float).where(scores["status"] != NOT_RUN),
            missing=scores["status"] == NOT_APPLICABLE,
        )
        .groupby([*RUN, "metric"], sort=False, as_index=False)
        .agg(value=("value", "mean"), failed=("failed", "mean"), missing=("missing", "any"))
    )
    rivals = table.groupby(["dataset", "metric"], sort=False)
    low, high = rivals["value"].transform("min"), rivals["value"].transform("max")
    if rules == "published":
        scaled = ((table["value"] - low) / (high - low)).where(high > low)
    else:
        scaled = 0.5 + (table["value"] - (low + high) / 2) / (high - low).clip(SMALLEST_RANGE)
        scaled = scaled.fillna(0) * (1 - table["failed"].fillna(0))
        n_variants = table.drop_duplicates(RUN)["dataset"].value_counts()
        shared = rivals["value"].transform("size") == table["dataset"].map(n_variants)
        shared &= ~rivals["missing"].transform("any") & high.notna()
        scaled = scaled.where(shared & ~table["metric"].isin(SHOWN_NOT_RANKED))
    return table.drop(columns="missing").assign(scaled=scaled)


def rank(
    scores: pd.DataFrame,
    *,
    panel: str | Panel = "scib",
    rules: Rules = "fair",
    batch_weight: float = 0.4,
) -> pd.DataFrame:
    """Rank each dataset's variants by `batch_weight` x batch + the rest x bio; failures last."""
    panel = as_panel(panel)
    require(0 <= batch_weight <= 1, f"`batch_weight` must be between 0 and 1, not {batch_weight}.")
    table = scale(rivals(scores, panel, rules), rules=rules)
    in_panel = table["metric"].isin(panel.metrics)
    group = table["metric"].map({name: metric.group for name, metric in METRICS.items()})
    ranking = (
        table.assign(
            batch=table["scaled"].where(in_panel & (group == "batch")),
            bio=table["scaled"].where(in_panel & (group == "bio")),
            note=table["metric"].where(in_panel & (table["failed"] > 0)),
        )
        .groupby(RUN, sort=False, as_index=False)
        .agg(
            batch=("batch", "mean"),
            bio=("bio", "mean"),
            finished=("value", "count"),
            started=("failed", "count"),
            note=("note", lambda names: ", ".join(names.dropna())),
        )
    )
    failed, unrun = ranking.pop("finished") == 0, ranking.pop("started") == 0
    ranking.loc[failed, ["batch", "bio"]] = np.nan
    overall = batch_weight * ranking["batch"] + (1 - batch_weight) * ranking["bio"]
    lacking = overall.isna() & ~failed
    note = ranking.pop("note")
    note = ("failed: " + note).where((note != "") & ~failed, "")
    absent = np.where(ranking["batch"].isna(), "batch", "bio")
    ranking = ranking.assign(
        overall=overall,
        rank=_ranks(-overall, ranking["dataset"]).where(~lacking),
        status=np.select([unrun, failed, lacking], [NOT_RUN, FAILED, NOT_APPLICABLE], OK),
        note=note.mask(lacking, [f"no {name} metric tells the runs apart" for name in absent]),
    )
    ranking.insert(len(RUN), "panel", panel.name)
    position = pd.factorize(ranking["dataset"])[0]
    return _describe(ranking.iloc[np.lexsort((ranking["rank"], position))], scores)


def rivals(scores: pd.DataFrame, panel: Panel, rules: Rules) -> pd.DataFrame:
    """Leave graph outputs to a panel of their own, or they would cost the rest most metrics."""
    return scores if panel.graphs or rules == "published" else scores[scores["output"] != "graph"]


def rank_across(ranking: pd.DataFrame) -> pd.DataFrame:
    """Order the methods by mean rank over the datasets of one panel's ranking.

    Each method is represented by its variant with the best mean rank. The result has a row per
    method and dataset, with that `rank`, the `mean_rank`, and the `variants` it had to choose from.
    A method that applies to fewer `datasets` comes after those that apply to more.
    """
    require(ranking["panel"].nunique() <= 1, "Rank across datasets one panel at a time.")
    table = _fill_feature_sets(ranking[ranking["status"] != NOT_APPLICABLE])
    table = table.assign(rank=_ranks(-table["overall"], table["dataset"]))
    variants = table.groupby(VARIANT, sort=False, as_index=False).agg(
        datasets=("rank", "size"), mean=("rank", "mean")
    )
    variants["variants"] = variants.groupby("method")["mean"].transform("size")
    best = variants.sort_values(["datasets", "mean"], ascending=[False, True])
    table = table.merge(best.drop_duplicates("method").drop(columns="mean"), on=VARIANT)
    table["rank"] = _ranks(-table["overall"], table["dataset"])
    table["mean_rank"] = table.groupby("method")["rank"].transform("mean")
    columns = [*VARIANT, "panel", "mean_rank", "variants", "datasets", "dataset", "rank", "overall"]
    table = table.sort_values(["datasets", "mean_rank", "method"], ascending=[False, True, True])
    return _describe(table[[*columns, "status"]], ranking)


def _ranks(values: pd.Series, datasets: pd.Series) -> pd.Series:
    # Rounding lets equal scores tie, in whatever order their metrics were summed.
    return values.round(12).groupby(datasets).rank(na_option="bottom")


def _fill_feature_sets(ranking: pd.DataFrame) -> pd.DataFrame:
    """Let a dataset with too few genes for two feature sets stand for both."""
    single = ranking.groupby("dataset")["features"].transform("nunique") == 1
    variants = ranking[VARIANT].drop_duplicates()
    filled = ranking[single].drop(columns="features").merge(variants)
    return pd.concat([ranking[~single], filled], ignore_index=True)


def _describe(table: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    columns = ["method", *source.columns.intersection(DESCRIPTIVE)]
    return table.merge(source[columns].drop_duplicates("method"), on="method", how="left")
