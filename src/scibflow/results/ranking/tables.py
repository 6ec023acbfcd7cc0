"""Each dataset's ranking and comparisons, as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from scibflow.metrics.catalog import FAILED, NOT_APPLICABLE, NOT_RUN, OK
from scibflow.results.ranking.lost_types import lost_types
from scibflow.results.ranking.scheme import Scheme
from scibflow.results.ranking.score_matrix import DESCRIPTIVE, VARIANT, Array, ScoreMatrix
from scibflow.results.ranking.uncertainty import Uncertainty

# Numbers of dimensions that differ by no more than this share count as one width.
ALIKE_IN_WIDTH = 0.2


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

    The options are `Scheme`'s. Scores with the noise columns of `scores.tsv` get a 95% interval
    and a range of ranks. A table like `scores_by_label.tsv` adds each variant's `lost_types`.
    """
    tables = []
    for dataset, matrix in _score_matrices(scores, options):
        own = None if by_label is None else by_label[by_label["dataset"] == dataset]
        table = ranking_of(Uncertainty(matrix), lost_types(matrix, own))
        table.insert(0, "dataset", dataset)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def ranking_of(uncertainty: Uncertainty, lost: pd.DataFrame) -> pd.DataFrame:
    """Return one dataset's ranking: the rivals in order of rank, and then the controls.

    The index gives each variant's row in the `ScoreMatrix`.
    """
    matrix = uncertainty.matrix
    parts = [
        matrix.variants[VARIANT].assign(panel=matrix.scheme.panel.name),
        matrix.totals.assign(rank=matrix.ranks),
        uncertainty.columns(),
    ]
    table = pd.concat(parts, axis=1)
    table["status"] = _statuses(matrix)
    table["note"] = _notes(matrix)
    table[list(DESCRIPTIVE)] = matrix.variants[list(DESCRIPTIVE)]
    table["dimensions"] = matrix.variants["dimensions"].astype("Int64")
    table["label_transfer"] = pd.DataFrame(matrix.values, columns=matrix.metrics).get(
        "label_transfer", np.nan
    )
    names = lost.groupby("variant")["label"].agg(", ".join).to_dict()
    table["lost_types"] = [names.get(variant, "") for variant in table.index]
    # The last key sorts first. The batch score orders the runs that have no overall score.
    keys = -table["batch"], -table["overall"], table["rank"], ~matrix.finished, ~matrix.rivals
    return table.iloc[np.lexsort(keys)]


def comparisons_of(uncertainty: Uncertainty) -> pd.DataFrame:
    """Return one dataset's rows of `comparisons.tsv`: each ordered pair of ranked variants."""
    variants = uncertainty.matrix.variants[VARIANT]
    are_compared = np.outer(uncertainty.ranked, uncertainty.ranked)
    own, rival = np.nonzero(are_compared & ~np.eye(len(variants), dtype=bool))
    sides = variants.iloc[own], variants.iloc[rival].add_prefix("rival_")
    table = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    table.insert(0, "panel", uncertainty.matrix.scheme.panel.name)
    difference = uncertainty.differences[own, rival]
    margin = uncertainty.margins[own, rival]
    return table.assign(difference=difference, low=difference - margin, high=difference + margin)


def unlike_in_width(matrix: ScoreMatrix) -> Array:
    """Mark the rivals whose number of dimensions is far from the commonest, which moves scores."""
    widths = matrix.variants["dimensions"].where(matrix.rivals)
    usual = widths.mode().max()
    return (abs(widths - usual) > ALIKE_IN_WIDTH * usual).to_numpy()


def _statuses(matrix: ScoreMatrix) -> Array:
    not_run = np.isnan(matrix.failed).all(axis=1)
    no_overall = matrix.totals["overall"].isna()
    return np.select(
        [not_run, ~matrix.finished, no_overall], [NOT_RUN, FAILED, NOT_APPLICABLE], default=OK
    )


def _notes(matrix: ScoreMatrix) -> list[str]:
    """Say why a variant has no overall score, or what to bear in mind of the one that it has."""
    in_panel = matrix.metrics.isin(matrix.scheme.panel.metrics)
    is_unlike = unlike_in_width(matrix)
    notes = []
    for row, totals in enumerate(matrix.totals.itertuples()):
        parts = []
        if matrix.finished[row] and np.isnan(totals.overall):
            group = "batch" if np.isnan(totals.batch) else "bio"
            parts.append(matrix.obstacles[row] or f"no {group} metric tells the runs apart")
        elif matrix.finished[row] and (failed := in_panel & (matrix.failed[row] > 0)).any():
            parts.append(f"failed: {', '.join(matrix.metrics[failed])}")
        if is_unlike[row]:
            parts.append(
                f"has {matrix.variants['dimensions'][row]:.0f} dimensions, unlike the rest"
            )
        notes.append("; ".join(parts))
    return notes


def _score_matrices(
    scores: pd.DataFrame, options: dict[str, Any]
) -> Iterator[tuple[str, ScoreMatrix]]:
    """Yield each dataset's name and scores, under the scheme that the options give."""
    scheme = Scheme().but(**options)
    for dataset, own in scores.groupby("dataset", sort=False):
        yield dataset, ScoreMatrix.of(own, scheme)
