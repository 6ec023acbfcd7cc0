"""The report's warnings: reasons, found in a dataset or its scores, to doubt the ranking."""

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
    """Return every warning that applies to the verdict's dataset."""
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
    labels = known[known["column"] == "label"]
    conditions = known[known["column"] == "condition"]
    types = labels.groupby("group").agg(
        batch=("batch", "first"), n_batches=("batch", "size"), cells=("cells", "sum")
    )
    alone = types[(types["n_batches"] == 1) & (types["cells"] >= FEWEST_CELLS_TO_WARN)]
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
    """Warn if the winner is no better than doing nothing, or erases the condition or a type."""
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
    before = _purity(verdict, baseline.iloc[0])
    after = _purity(verdict, winner)
    counts = verdict.results.rows("composition", verdict.dataset).query("column == 'label'")
    sizes = counts.groupby("group")["cells"].sum()
    large = sizes.index[sizes >= FEWEST_CELLS_TO_WARN]
    fall = (before - after).reindex(large).sort_values(ascending=False)
    merged = [
        f"{label} ({before[label]:.2f} to {after[label]:.2f})"
        for label in fall.index[fall > MERGED_BY]
    ]
    if merged:
        yield (
            f"{winner['title']} mixes batches partly by merging types. The share of "
            f"neighbours of the same type falls for {listed(merged)}."
        )


def _controls(verdict: Verdict) -> Iterator[str]:
    """Warn of a control with shuffled cells that scores as well as half of the methods."""
    ranking = verdict.results.ranking(verdict.dataset)
    # One-hot labels are the ceiling, and are meant to score well.
    shuffles = ranking[(ranking["role"] == "control") & (ranking["method"] != "control_one_hot")]
    methods = verdict.ranked[verdict.ranked["role"] == "method"].drop_duplicates("method")
    if methods.empty:
        return
    for control in shuffles.itertuples():
        count = (methods["overall"] <= control.overall).sum()
        if 2 * count >= len(methods):
            lost = "detail within types" if control.labels != "none" else "all biology"
            yield (
                f"The control “{control.title}” scores as well as {count} of {len(methods)} "
                f"methods, so on this data the score hardly notices the loss of {lost}."
            )


def _failures(verdict: Verdict) -> Iterator[str]:
    """Warn of the runs that failed, and of those that have not been made."""
    runs = verdict.results.rows("runs", verdict.dataset)
    for (title, reason), rows in runs[runs["status"] == FAILED].groupby(["title", "reason"]):
        noun = "runs" if len(rows) > 1 else "run"
        yield f"{title} failed in {len(rows)} {noun}: {reason}"
    if unrun := (runs["status"] == NOT_RUN).sum():
        yield f"The ranking is incomplete: {unrun} runs have not been made."


def _purity(verdict: Verdict, variant: pd.Series) -> pd.Series:
    """Return each cell type's label purity in one variant, averaged over seeds."""
    rows = verdict.scores_of(variant, "by_label").query("metric == 'label_purity'")
    return rows.groupby("label")["value"].mean()
