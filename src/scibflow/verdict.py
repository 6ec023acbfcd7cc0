"""The answer for one dataset, in plain words computed from its scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from scibflow.catalog import FAILED, GIVEN, METRICS, NOT_RUN, OK
from scibflow.ranking import robustness
from scibflow.ranking.board import VARIANT
from scibflow.results import Results

MOST_NAMES = 6
FEWEST_CELLS_TO_WARN = 20
# A fall in a type's label purity, from the unintegrated data, that says it was merged.
MERGED_BY = 0.15
# A condition that keeps less of its signal than this has been erased.
ERASED_BELOW = 0.5
AS_FAST, MUCH_FASTER = 2, 5


@dataclass(frozen=True)
class Verdict:
    results: Results
    dataset: str

    @cached_property
    def ranked(self) -> pd.DataFrame:
        ranking = self.results.ranking(self.dataset)
        return ranking[(ranking["status"] == OK) & (ranking["role"] != "control")]

    @cached_property
    def unlabelled(self) -> pd.DataFrame:
        return self.ranked[self.ranked["labels"] == "none"]

    @property
    def winner(self) -> pd.Series | None:
        """The first of the variants that take no labels."""
        return self.unlabelled.iloc[0] if len(self.unlabelled) else None

    @cached_property
    def tied(self) -> pd.DataFrame:
        """The variants without labels that the winner does not surely beat, itself included."""
        beats = self.results.uncertainty(self.dataset).beats[self.unlabelled.index[0]]
        return self.unlabelled[~beats[self.unlabelled.index]]

    @cached_property
    def checks(self) -> pd.DataFrame:
        panels = [panel for panel in self.results.panels.values() if not panel.graphs]
        return robustness(self.results.board(self.dataset), panels)

    def headline(self) -> str:
        if self.winner is not None:
            return f"Best without labels: {describe(self.winner)}"
        if not self.results.board(self.dataset).has_labels:
            return "No winner: without labels, mixing batches cannot be told from merging types"
        return "No winner: no method without labels has an overall score"

    def how_sure(self) -> str:
        if (winner := self.winner) is None:
            return "Compare the raw scores and the UMAPs below."
        uncertainty = self.results.uncertainty(self.dataset)
        others = self.tied["title"][self.tied["method"] != winner["method"]].unique()
        if self.unlabelled["method"].nunique() == 1:
            verdict = "It has no rival without labels."
        elif len(others):
            verdict = f"{listed(others, most=len(others))} cannot be told apart from it."
        else:
            verdict = "It is clearly ahead of every other method without labels."
        if not uncertainty.known:
            return f"It scores {winner['overall']:.2f}. Nothing shows how sure that is."
        one_seed = uncertainty.n_seeds.max() < 2
        return (
            f"It scores {winner['overall']:.2f} (95% interval {winner['overall_low']:.2f} to "
            f"{winner['overall_high']:.2f}). {verdict}"
            + " With one seed, this leaves out how much a method differs from run to run."
            * int(one_seed)
        )

    def with_labels(self) -> tuple[str, str] | None:
        rows = self.ranked[self.ranked["labels"] != "none"]
        if rows.empty:
            return None
        best, scores = rows.iloc[0], self._scores_of(rows.iloc[0])
        text = (
            f"It scores {best['overall']:.2f}, but it has seen most of the answer: it was given "
            f"the labels that it is scored on ({best['labels']})."
        )
        withheld = (
            scores.dropna(subset="withheld")
            .groupby("metric", sort=False)[["withheld", "value"]]
            .mean()
        )
        if len(withheld):
            parts = [f"{METRICS[m].title} {w:.2f} ({v:.2f})" for m, w, v in withheld.itertuples()]
            text += f" On the cells whose labels were withheld (and on all): {', '.join(parts)}."
        return describe(best), text

    def for_its_time(self) -> tuple[str, str] | None:
        """The fastest method that is as good as the winner, and the best of the much faster."""
        if self.winner is None:
            return None
        timed = self.unlabelled.merge(self.results.seconds(self.dataset))
        timed = timed[timed["role"] == "method"]
        level = timed.merge(self.tied[VARIANT])
        if level.empty:
            return None
        best = level[level["seconds"] <= AS_FAST * level["seconds"].min()].iloc[0]
        text = f"It takes {duration(best['seconds'])} and scores {best['overall']:.2f}. "
        text += "Nothing much faster is level with the best."
        faster = timed[timed["seconds"] * MUCH_FASTER <= best["seconds"]]
        for _, quick in faster.head(1).iterrows():
            text += (
                f" {describe(quick)} takes {duration(quick['seconds'])} for {quick['overall']:.2f}."
            )
        return describe(best), text

    def robustness(self) -> Iterator[str]:
        """Say, for each kind of change to the ranking, whether the winner holds."""
        phrases = {
            "batch weight": ("at every batch weight", "At a batch weight of {}"),
            "panel": ("under the other panels", "Under the {} panel"),
            "rescaling": ("however scores are rescaled", "With rescaling set to {}"),
            "without metric": ("when any one metric is dropped", "Without {}"),
            "without rival": ("when any one rival is removed", "Without {}"),
        }
        for change, rows in self.checks.groupby("change", sort=False):
            everywhere, where = phrases[change]
            if rows["holds"].all():
                yield f"It stays first {everywhere}."
            runs = rows.groupby((rows["title"] != rows["title"].shift()).cumsum())
            groups = runs if change == "batch weight" else rows.groupby("title", sort=False)
            for _, lost in groups:
                if not lost["holds"].any():
                    names = [METRICS[s].title if "metric" in change else s for s in lost["setting"]]
                    span = " to ".join(dict.fromkeys([names[0], names[-1]]))
                    setting = span if change == "batch weight" else listed(names, "or")
                    yield f"{where.format(setting)}, {lost['title'].iloc[0]} is first."

    def warnings(self) -> list[str]:
        return [
            *confounding(self.results.rows("composition", self.dataset)),
            *self._of_the_winner(),
            *self._controls(),
            *self._failures(),
        ]

    def _of_the_winner(self) -> Iterator[str]:
        if (winner := self.winner) is None:
            return
        baseline = self.ranked[self.ranked["role"] == "baseline"]
        if baseline.index.isin(self.tied.index).any():
            yield "No method without labels is clearly better than leaving the data unintegrated."
        kept = self._scores_of(winner).query("metric == 'condition_kept'")["value"].mean()
        if kept < ERASED_BELOW:
            yield f"{winner['title']} keeps only {kept:.0%} of the condition's signal within types."
        if baseline.empty or self.results.by_label.empty:
            return
        before, after = self._purity(baseline.iloc[0]), self._purity(winner)
        sizes = self.results.rows("composition", self.dataset).query("column == 'label'")
        large = sizes.groupby("group")["cells"].sum().loc[lambda n: n >= FEWEST_CELLS_TO_WARN].index
        fall = (before - after).reindex(large).sort_values(ascending=False)
        merged = [f"{t} ({before[t]:.2f} to {after[t]:.2f})" for t in fall.index[fall > MERGED_BY]]
        if merged:
            yield (
                f"{winner['title']} mixes batches partly by merging types. The share of "
                f"neighbours of the same type falls for {listed(merged)}."
            )

    def _controls(self) -> Iterator[str]:
        """One-hot labels are the ceiling, so only the shuffles are a warning."""
        ranking = self.results.ranking(self.dataset)
        shuffles = ranking[
            (ranking["role"] == "control") & (ranking["method"] != "control_one_hot")
        ]
        methods = self.ranked[self.ranked["role"] == "method"].drop_duplicates("method")["overall"]
        for control in shuffles.itertuples():
            if 2 * (count := (methods <= control.overall).sum()) >= len(methods) > 0:
                blind = "detail within types" if control.labels != "none" else "all biology"
                yield (
                    f"The control “{control.title}” scores as well as {count} of {len(methods)} "
                    f"methods, so on this data the score hardly notices the loss of {blind}."
                )

    def _failures(self) -> Iterator[str]:
        runs = self.results.rows("runs", self.dataset)
        for (title, reason), rows in runs[runs["status"] == FAILED].groupby(["title", "reason"]):
            yield f"{title} failed in {len(rows)} run{'s' * (len(rows) > 1)}: {reason}"
        if unrun := (runs["status"] == NOT_RUN).sum():
            yield f"The ranking is incomplete: {unrun} runs have not been made."

    def _scores_of(self, variant: pd.Series, table: str = "scores") -> pd.DataFrame:
        rows = self.results.rows(table, self.dataset)
        return rows[(rows[VARIANT] == variant[VARIANT]).all(axis=1)]

    def _purity(self, variant: pd.Series) -> pd.Series:
        rows = self._scores_of(variant, "by_label").query("metric == 'label_purity'")
        return rows.groupby("label")["value"].mean()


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


def describe(variant: pd.Series) -> str:
    inputs = [part for part in variant[["features", "scaling"]] if part != GIVEN]
    inputs += [variant["output"]] * (
        variant["output"] != "embedding" and variant["role"] == "method"
    )
    return f"{variant['title']} ({', '.join(inputs)})" if inputs else variant["title"]


def listed(names: Iterable[str], joint: str = "and", most: int = MOST_NAMES) -> str:
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
