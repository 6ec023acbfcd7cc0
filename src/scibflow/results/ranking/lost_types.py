"""The cell types that a variant mixes with others, which its overall score can hide."""

import pandas as pd

from scibflow.results.ranking.score_matrix import VARIANT, ScoreMatrix

FEWEST_CELLS = 20
# A fall in a type's label purity, from the unintegrated data, that says it was merged.
LOST_BY = 0.15
COLUMNS = ["variant", "label", "before", "after"]


def lost_types(matrix: ScoreMatrix, by_label: pd.DataFrame | None) -> pd.DataFrame:
    """Return each lost type's label purity `before` and `after`, the worst loss first.

    `variant` is a row of the matrix, and `by_label` is the dataset's part of `scores_by_label.tsv`.
    """
    if by_label is None or by_label.empty or matrix.baseline is None:
        return pd.DataFrame(columns=COLUMNS)
    purity = by_label[(by_label["metric"] == "label_purity") & (by_label["cells"] >= FEWEST_CELLS)]
    purity = purity.merge(matrix.variants[VARIANT].reset_index(names="variant"))
    table = purity.groupby(["variant", "label"], as_index=False).agg(after=("value", "mean"))
    before = table[table["variant"] == matrix.baseline].set_index("label")["after"]
    table["before"] = table["label"].map(before)
    fall = (table["before"] - table["after"]).sort_values(ascending=False)
    return table.loc[fall.index[fall > LOST_BY], COLUMNS]
