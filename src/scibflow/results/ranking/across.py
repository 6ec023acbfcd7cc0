"""One order of the methods, over several datasets."""

import numpy as np
import pandas as pd

from scibflow.core.errors import require
from scibflow.metrics.catalog import GIVEN, OK
from scibflow.results.ranking.score_matrix import DESCRIPTIVE, VARIANT, ranks_of


def rank_across(ranking: pd.DataFrame) -> pd.DataFrame:
    """Order the methods by mean rank over the datasets of one panel's ranking.

    Each method is represented by its variant with the best mean rank. The result has a row per
    method and dataset, with that `rank`, the `mean_rank`, the `variants` it had to choose from, and
    the number of `datasets` that it applies to. A method with fewer `failures` comes first.
    """
    require(ranking["panel"].nunique() <= 1, "Rank across datasets one panel at a time.")
    table = _fill_feature_sets(ranking[ranking["rank"].notna()])
    table["failed"] = table["status"] != OK

    # scIB's procedure: rank all variants on each dataset, and keep each method's best on average.
    table["rank"] = table.groupby("dataset")["overall"].transform(ranks_of)
    variants = table.groupby(VARIANT, sort=False, as_index=False).agg(
        failures=("failed", "sum"), datasets=("rank", "size"), mean=("rank", "mean")
    )
    variants["variants"] = variants.groupby("method")["mean"].transform("size")
    variants["successes"] = variants["datasets"] - variants["failures"]
    best = variants.sort_values(["successes", "failures", "mean"], ascending=[False, True, True])
    table = table.merge(best.drop_duplicates("method"), on=VARIANT)

    # Rank those again, so that no method is pushed down by a rival's other variants.
    table["rank"] = table.groupby("dataset")["overall"].transform(ranks_of)
    table["mean_rank"] = table["method"].map(_mean_ranks(table))
    table["never_ran"] = table["successes"] == 0
    table = table.sort_values(["never_ran", "failures", "mean_rank", "method"])
    about = ["panel", "mean_rank", "variants", "datasets", "failures", "dataset", "rank", "overall"]
    return table[[*VARIANT, *about, "status", *DESCRIPTIVE]].reset_index(drop=True)


def _mean_ranks(table: pd.DataFrame) -> pd.Series:
    """Return 1 + the sum, over a method's rivals, of the share of datasets in which each is ahead.

    That is the plain mean rank if every method applies to every dataset. Otherwise each pair is
    judged on the datasets that both have, so a gap neither helps nor harms.
    """
    ranks = table.pivot(index="method", columns="dataset", values="rank")
    values = ranks.to_numpy(float)
    behind = (np.sign(values[:, None] - values[None, :]) + 1) / 2  # method x rival x dataset
    n_shared = np.isfinite(behind).sum(axis=2)
    shares = np.where(n_shared > 0, np.nansum(behind, axis=2) / n_shared.clip(1), 0.5)
    # Each method has tied with itself, which gave it the other half of the 1.
    return pd.Series((0.5 + shares.sum(axis=1)).round(12), ranks.index)


def _fill_feature_sets(ranking: pd.DataFrame) -> pd.DataFrame:
    """Let a dataset with too few genes for two feature sets stand for both."""
    sets = ranking["features"].mask(ranking["features"] == GIVEN)
    single = (sets.groupby(ranking["dataset"]).transform("nunique") == 1) & sets.notna()
    filled = ranking[single].drop(columns="features").merge(ranking[VARIANT].drop_duplicates())
    return pd.concat([ranking[~single], filled], ignore_index=True)
