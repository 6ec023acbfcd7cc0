"""Figures of how sure a ranking is."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from scibflow.core.plots.style import FAINT, Figure
from scibflow.results.folder import Results
from scibflow.results.plots.common import (
    finish,
    label_note,
    method_legend,
    method_styles,
    of_results,
    scheme_note,
    side_by_side,
    variant_names,
)
from scibflow.results.ranking.score_matrix import ranks_of


@of_results
def rank_ranges(results: Results, dataset: str) -> Figure:
    """Draw each variant's overall score with its 95% interval, and the ranks that it could have."""
    ranking = results.ranking(dataset).query("status == 'ok' and role != 'control'")
    scores, ranks = side_by_side(variant_names(ranking))
    styles = method_styles(results)
    colours = [styles[method]["color"] for method in ranking["method"]]
    rows = np.arange(len(ranking))
    for axes, (middle, low, high), label in (
        (scores, ("overall", "overall_low", "overall_high"), "Overall, with its 95% interval"),
        (ranks, ("rank", "rank_best", "rank_worst"), "Rank, with its range"),
    ):
        axes.hlines(rows, ranking[low], ranking[high], colours, linewidth=2.5, alpha=0.55)
        axes.scatter(ranking[middle], rows, c=colours, s=26, zorder=3)
        axes.set_xlabel(label)
    ranks.set_xlim(0.4, len(ranking) + 0.6)
    ranks.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if results.uncertainty(dataset).known:
        on_intervals = (
            "Lines show what other cells from these batches, and other seeds, could give."
        )
    else:
        on_intervals = "There are no intervals, as these results lack scores on resampled cells."
    notes = [scheme_note(results), on_intervals]
    return finish(scores, dataset, [*notes, label_note(ranking)])


@of_results
def rank_vs_weight(results: Results, dataset: str) -> Figure:
    """Draw each method's rank, by its best variant, as the batch weight goes from 0 to 1."""
    ranking = results.ranking(dataset).query("status == 'ok' and role != 'control'")
    styles = method_styles(results)
    weights = np.linspace(0, 1, 101)
    overall = np.outer(ranking["batch"], weights) + np.outer(ranking["bio"], 1 - weights)
    ranks = ranks_of(pd.DataFrame(overall, index=ranking["method"]).groupby(level=0).max())
    axes = Figure((5, max(2.5, 0.26 * len(ranks)))).add_subplot(
        xlabel="Weight of batch correction",
        ylabel="Rank",
        xlim=(0, 1),
        ylim=(len(ranks) + 0.5, 0.5),
    )
    for method, own in ranks.iterrows():
        axes.plot(weights, own, linewidth=2, **styles[method])
    axes.axvline(results.scheme.batch_weight, color=FAINT, linestyle=":", linewidth=1)
    axes.set_yticks(np.arange(len(ranks)) + 1)
    notes = [
        "Each method is its best variant at that weight. The dotted line is the weight in use.",
        label_note(ranking),
    ]
    return finish(axes, dataset, notes, method_legend(results, ranking))
