"""Rankings as tables, within each dataset and across them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from scibflow.core.errors import require
from scibflow.metrics.catalog import FAILED, GIVEN, NO_LABELS, NOT_APPLICABLE, NOT_RUN, OK
from scibflow.results.ranking.scheme import Scheme
from scibflow.results.ranking.score_matrix import DESCRIPTIVE, VARIANT, Array, ScoreMatrix, ranks_of
from scibflow.results.ranking.uncertainty import Uncertainty


def scale(scores: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Average the seeds, and rescale each metric over its dataset's variants.

    `scores` has a row per value, as in `scores.tsv`, and the options are `Scheme`'s. The result has
    the mean `value`, the share of seeds that `failed`, and `scaled`, which is NaN for a metric that
    takes no part in the ranking.
    """
    tables = [
        matrix.variants[VARIANT]
        .merge(pd.DataFrame({"metric": matrix.metrics}), how="cross")
        .assign(
            dataset=dataset,
            value=matrix.values.ravel(),
            failed=matrix.failed.ravel(),
            scaled=matrix.scaled.ravel(),
        )
        for dataset, matrix in _score_matrices(scores, options)
    ]
    return pd.concat(tables, ignore_index=True)


def rank(
    scores: pd.DataFrame, by_label: pd.DataFrame | None = None, **options: Any
) -> pd.DataFrame:
    """Rank each dataset's variants by `batch_weight` x batch + the rest x bio; failures last.

    The options are `Scheme`'s. Each variant gets a 95% interval and a range of ranks, from its
    seeds and, given a table like `scores_by_label.tsv`, from the cell types.
    """
    tables = []
    for dataset, matrix in _score_matrices(scores, options):
        own = None if by_label is None else by_label[by_label["dataset"] == dataset]
        table = ranking_of(Uncertainty(matrix, own))
        table.insert(0, "dataset", dataset)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def ranking_of(uncertainty: Uncertainty) -> pd.DataFrame:
    """Return one dataset's ranking: the rivals in order of rank, and then the controls.

    The index gives each variant's row in the `ScoreMatrix`.
    """
    matrix = uncertainty.matrix
    status, note = _statuses_and_notes(matrix)
    parts = [
        matrix.variants[VARIANT].assign(panel=matrix.scheme.panel.name),
        matrix.totals.assign(rank=matrix.ranks),
        uncertainty.columns(),
    ]
    table = pd.concat(parts, axis=1).assign(
        status=status, note=note, **matrix.variants[list(DESCRIPTIVE)]
    )
    # The last key sorts first. The batch score orders the runs that have no overall score.
    order = np.lexsort((-table["batch"], -table["overall"], table["rank"], ~matrix.rivals))
    return table.iloc[order]


def rank_across(ranking: pd.DataFrame) -> pd.DataFrame:
    """Order the methods by mean rank over the datasets of one panel's ranking.

    Each method is represented by its variant with the best mean rank. The result has a row per
    method and dataset, with that `rank`, the `mean_rank`, and the `variants` it had to choose from.
    A method that applies to fewer `datasets` comes after those that apply to more.
    """
    require(ranking["panel"].nunique() <= 1, "Rank across datasets one panel at a time.")
    ranked = ranking[(ranking["status"] != NOT_APPLICABLE) & (ranking["role"] != "control")]
    table = _fill_feature_sets(ranked)

    # scIB's procedure: rank all variants on each dataset, and keep each method's best on average.
    table["rank"] = table.groupby("dataset")["overall"].transform(ranks_of)
    variants = table.groupby(VARIANT, sort=False, as_index=False).agg(
        datasets=("rank", "size"), mean=("rank", "mean")
    )
    variants["variants"] = variants.groupby("method")["mean"].transform("size")
    best = variants.sort_values(["datasets", "mean"], ascending=[False, True])
    table = table.merge(best.drop_duplicates("method").drop(columns="mean"), on=VARIANT)

    # Rank those again, so that no method is pushed down by a rival's other variants.
    table["rank"] = table.groupby("dataset")["overall"].transform(ranks_of)
    table["mean_rank"] = table.groupby("method")["rank"].transform("mean")
    columns = [*VARIANT, "panel", "mean_rank", "variants", "datasets", "dataset", "rank", "overall"]
    table = table.sort_values(["datasets", "mean_rank", "method"], ascending=[False, True, True])
    return table[[*columns, "status", *DESCRIPTIVE]].reset_index(drop=True)


def _statuses_and_notes(matrix: ScoreMatrix) -> tuple[Array, Array]:
    """Return each variant's status, and why it has no overall score or which metrics failed."""
    not_run = np.isnan(matrix.failed).all(axis=1)
    no_overall = matrix.totals["overall"].isna() & matrix.finished
    status = np.select(
        [not_run, ~matrix.finished, no_overall], [NOT_RUN, FAILED, NOT_APPLICABLE], default=OK
    )

    absent_groups = np.where(matrix.totals["batch"].isna(), "batch", "bio")
    reasons = [
        f"no {group} metric tells the runs apart" if matrix.has_labels else NO_LABELS
        for group in absent_groups
    ]
    in_panel = matrix.metrics.isin(matrix.scheme.panel.metrics)
    failed_metrics = [", ".join(matrix.metrics[in_panel & (row > 0)]) for row in matrix.failed]
    failures = [f"failed: {names}" if names else "" for names in failed_metrics]
    return status, np.where(no_overall, reasons, np.where(matrix.finished, failures, ""))


def _score_matrices(
    scores: pd.DataFrame, options: dict[str, Any]
) -> Iterator[tuple[str, ScoreMatrix]]:
    """Yield each dataset's name and scores, under the scheme that the options give."""
    scheme = Scheme().but(**options)
    for dataset, own in scores.groupby("dataset", sort=False):
        yield dataset, ScoreMatrix.of(own, scheme)


def _fill_feature_sets(ranking: pd.DataFrame) -> pd.DataFrame:
    """Let a dataset with too few genes for two feature sets stand for both."""
    sets = ranking["features"].mask(ranking["features"] == GIVEN)
    single = (sets.groupby(ranking["dataset"]).transform("nunique") == 1) & sets.notna()
    filled = ranking[single].drop(columns="features").merge(ranking[VARIANT].drop_duplicates())
    return pd.concat([ranking[~single], filled], ignore_index=True)
