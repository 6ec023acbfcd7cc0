"""The warnings that a dataset and its scores support."""

from collections.abc import Iterator

import pandas as pd

from scibflow.metrics.catalog import FAILED, NOT_RUN
from scibflow.results.verdict.answer import Verdict
from scibflow.results.verdict.wording import listed

FEWEST_CELLS_TO_WARN = 20
# A fall in a type's label purity, from the unintegrated data, that says it was merged.
MERGED_BY = 0.15
# A condition that keeps less of its signal than this has been erased.
ERASED_BELOW = 0.5


def cautions(verdict: Verdict) -> list[str]:
    composition = verdict.results.rows("composition", verdict.dataset)
    return [
        *confounding(composition),
        *_of_the_winner(verdict),
        *_controls(verdict),
        *_failures(verdict),
    ]


def confounding(composition: pd.DataFrame) -> Iterator[str]:
    """Warn of biology that goes with the batch, from a dataset's rows of `composition.tsv`."""
    known = composition[composition["group"] != ""]
    labels, conditions = (known[known["column"] == name] for name in ("label", "condition"))
    types = labels.groupby("group").agg(
        batch=("batch", "first"), n=("batch", "size"), cells=("cells", "sum")
    )
    alone = types[(types["n"] == 1) & (types["cells"] >= FEWEST_CELLS_TO_WARN)]
    if len(alone):
        names = [f"{label} (in {batch})" for label, batch in alone["batch"].items()]
        yield (
            f"Confounded with batch, as each is in one batch only: {listed(names)}. No score can "
            "tell their biology from their batch's effect."
        )
    if len(conditions) and not conditions["batch"].duplicated().any():
        yield (
            "The condition is confounded with batch: no batch holds two conditions. Erasing the "
            "condition then counts as removing batch effects, and wins the benchmark. Check "
            "“Condition kept” before you choose."
        )


def _of_the_winner(verdict: Verdict) -> Iterator[str]:
    if (winner := verdict.winner) is None:
        return
    baseline = verdict.ranked[verdict.ranked["role"] == "baseline"]
    if baseline.index.isin(verdict.tied.index).any():
        yield "No method without labels is clearly better than leaving the data unintegrated."
    kept = verdict.scores_of(winner).query("metric == 'condition_kept'")["value"].mean()
    if kept < ERASED_BELOW:
        yield f"{winner['title']} keeps only {kept:.0%} of the condition's signal within types."
    if baseline.empty or verdict.results.by_label.empty:
        return
    before, after = _purity(verdict, baseline.iloc[0]), _purity(verdict, winner)
    sizes = verdict.results.rows("composition", verdict.dataset).query("column == 'label'")
    large = sizes.groupby("group")["cells"].sum().loc[lambda n: n >= FEWEST_CELLS_TO_WARN].index
    fall = (before - after).reindex(large).sort_values(ascending=False)
    merged = [f"{t} ({before[t]:.2f} to {after[t]:.2f})" for t in fall.index[fall > MERGED_BY]]
    if merged:
        yield (
            f"{winner['title']} mixes batches partly by merging types. The share of "
            f"neighbours of the same type falls for {listed(merged)}."
        )


def _controls(verdict: Verdict) -> Iterator[str]:
    """One-hot labels are the ceiling, so only the shuffles are a warning."""
    ranking = verdict.results.ranking(verdict.dataset)
    shuffles = ranking[(ranking["role"] == "control") & (ranking["method"] != "control_one_hot")]
    methods = verdict.ranked[verdict.ranked["role"] == "method"].drop_duplicates("method")[
        "overall"
    ]
    for control in shuffles.itertuples():
        if 2 * (count := (methods <= control.overall).sum()) >= len(methods) > 0:
            blind = "detail within types" if control.labels != "none" else "all biology"
            yield (
                f"The control “{control.title}” scores as well as {count} of {len(methods)} "
                f"methods, so on this data the score hardly notices the loss of {blind}."
            )


def _failures(verdict: Verdict) -> Iterator[str]:
    runs = verdict.results.rows("runs", verdict.dataset)
    for (title, reason), rows in runs[runs["status"] == FAILED].groupby(["title", "reason"]):
        yield f"{title} failed in {len(rows)} run{'s' * (len(rows) > 1)}: {reason}"
    if unrun := (runs["status"] == NOT_RUN).sum():
        yield f"The ranking is incomplete: {unrun} runs have not been made."


def _purity(verdict: Verdict, variant: pd.Series) -> pd.Series:
    rows = verdict.scores_of(variant, "by_label").query("metric == 'label_purity'")
    return rows.groupby("label")["value"].mean()
