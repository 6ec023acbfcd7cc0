"""Which method to use on one dataset, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from scibflow.metrics.catalog import METRICS, OK
from scibflow.results.folder import Results
from scibflow.results.ranking import robustness
from scibflow.results.ranking.score_matrix import VARIANT
from scibflow.results.verdict.wording import describe, duration, listed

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
        return robustness(self.results.score_matrix(self.dataset), panels)

    def headline(self) -> str:
        if self.winner is not None:
            return f"Best without labels: {describe(self.winner)}"
        if not self.results.score_matrix(self.dataset).has_labels:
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
        best, scores = rows.iloc[0], self.scores_of(rows.iloc[0])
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

    def scores_of(self, variant: pd.Series, table: str = "scores") -> pd.DataFrame:
        rows = self.results.rows(table, self.dataset)
        return rows[(rows[VARIANT] == variant[VARIANT]).all(axis=1)]
