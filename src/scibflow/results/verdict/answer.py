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

# Run times within this factor count as alike.
AS_FAST = 2
# A method that is this many times faster is worth a mention, though it scores less.
MUCH_FASTER = 5
# For each kind of robustness check, how to say "at all its settings" and "at these settings".
CHECK_PHRASES = {
    "batch weight": ("at every batch weight", "At a batch weight of {}"),
    "panel": ("under the other panels", "Under the {} panel"),
    "rescaling": ("however scores are rescaled", "With rescaling set to {}"),
    "without metric": ("when any one metric is dropped", "Without {}"),
    "without rival": ("when any one rival is removed", "Without {}"),
}


@dataclass(frozen=True)
class Verdict:
    """The sentences that open the report: which method to use on a dataset, and how sure that is.

    Only a method that takes no labels can win. One that does is scored on the labels that it was
    given, so it is named apart.

    Attributes
    ----------
    results
        The scores, and the scheme that ranks them.
    dataset
        The dataset's name.
    """

    results: Results
    dataset: str

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The ranking's rows that have an overall score, best first, without the controls."""
        ranking = self.results.ranking(self.dataset)
        return ranking[(ranking["status"] == OK) & (ranking["role"] != "control")]

    @cached_property
    def unlabelled(self) -> pd.DataFrame:
        """The ranked variants that were given no labels."""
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
        """The winner after each change to the ranking, as in `robustness.tsv`."""
        panels = [panel for panel in self.results.panels.values() if not panel.graphs]
        return robustness(self.results.score_matrix(self.dataset), panels)

    def headline(self) -> str:
        """Name the winner, or say why there is none."""
        if self.winner is not None:
            return f"Best without labels: {describe(self.winner)}"
        if not self.results.score_matrix(self.dataset).has_labels:
            return "No winner: without labels, mixing batches cannot be told from merging types"
        return "No winner: no method without labels has an overall score"

    def how_sure(self) -> str:
        """Give the winner's score and interval, and name the methods that tie with it."""
        if (winner := self.winner) is None:
            return "Compare the raw scores and the UMAPs below."
        uncertainty = self.results.uncertainty(self.dataset)
        if not uncertainty.known:
            return f"It scores {winner['overall']:.2f}. Nothing shows how sure that is."

        others = self.tied["title"][self.tied["method"] != winner["method"]].unique()
        if self.unlabelled["method"].nunique() == 1:
            lead = "It has no rival without labels."
        elif len(others):
            lead = f"{listed(others, most=len(others))} cannot be told apart from it."
        else:
            lead = "It is clearly ahead of every other method without labels."
        text = (
            f"It scores {winner['overall']:.2f} (95% interval {winner['overall_low']:.2f} to "
            f"{winner['overall_high']:.2f}). {lead}"
        )
        if uncertainty.n_seeds.max() < 2:
            text += " With one seed, this leaves out how much a method differs from run to run."
        return text

    def with_labels(self) -> tuple[str, str] | None:
        """Return the name of the best variant that was given labels, and what to make of it."""
        rows = self.ranked[self.ranked["labels"] != "none"]
        if rows.empty:
            return None
        best = rows.iloc[0]
        text = (
            f"It scores {best['overall']:.2f}, but it has seen most of the answer: it was given "
            f"the labels that it is scored on ({best['labels']})."
        )
        scores = self.scores_of(best).dropna(subset="withheld")
        means = scores.groupby("metric", sort=False)[["withheld", "value"]].mean()
        if len(means):
            parts = [
                f"{METRICS[metric].title} {on_withheld:.2f} ({on_all:.2f})"
                for metric, on_withheld, on_all in means.itertuples()
            ]
            text += f" On the cells whose labels were withheld (and on all): {', '.join(parts)}."
        return describe(best), text

    def for_its_time(self) -> tuple[str, str] | None:
        """Return the name of the fastest variant that ties with the winner, and what it costs.

        The text also names the best variant that is much faster still, if there is one.
        """
        if self.winner is None:
            return None
        timed = self.unlabelled.merge(self.results.seconds(self.dataset))
        timed = timed[timed["role"] == "method"]
        tied = timed.merge(self.tied[VARIANT])
        if tied.empty:
            return None
        best = tied[tied["seconds"] <= AS_FAST * tied["seconds"].min()].iloc[0]
        text = f"It takes {duration(best['seconds'])} and scores {best['overall']:.2f}. "
        text += "Nothing much faster is level with the best."
        faster = timed[timed["seconds"] * MUCH_FASTER <= best["seconds"]]
        if len(faster):
            quick = faster.iloc[0]
            time = duration(quick["seconds"])
            text += f" {describe(quick)} takes {time} for {quick['overall']:.2f}."
        return describe(best), text

    def robustness(self) -> Iterator[str]:
        """Say, for each kind of change to the ranking, whether the winner holds."""
        for change, checks in self.checks.groupby("change", sort=False):
            everywhere, where = CHECK_PHRASES[change]
            if checks["holds"].all():
                yield f"It stays first {everywhere}."
            winners = checks["title"]
            if change == "batch weight":  # a sentence for each unbroken range of weights
                groups = checks.groupby((winners != winners.shift()).cumsum())
            else:
                groups = checks.groupby("title", sort=False)
            for _, group in groups:
                if not group["holds"].any():
                    settings = _settings_in_words(change, list(group["setting"]))
                    yield f"{where.format(settings)}, {group['title'].iloc[0]} is first."

    def scores_of(self, variant: pd.Series, table: str = "scores") -> pd.DataFrame:
        """Return one variant's rows of the table "scores" or "by_label"."""
        rows = self.results.rows(table, self.dataset)
        return rows[(rows[VARIANT] == variant[VARIANT]).all(axis=1)]


def _settings_in_words(change: str, settings: list[str]) -> str:
    """Write a robustness check's settings as a range, "0 to 0.2", or as a list, "a or b"."""
    if change == "batch weight":
        return settings[0] if len(settings) == 1 else f"{settings[0]} to {settings[-1]}"
    if change == "without metric":
        settings = [METRICS[name].title for name in settings]
    return listed(settings, "or")
