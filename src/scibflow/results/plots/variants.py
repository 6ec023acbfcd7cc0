"""Figures with a point for each variant."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from scibflow.core.plots.style import Figure
from scibflow.metrics.catalog import GIVEN, OK
from scibflow.results.folder import Results
from scibflow.results.plots.common import (
    finish,
    label_note,
    method_legend,
    method_names,
    method_styles,
    of_results,
    scheme_note,
    side_by_side,
)
from scibflow.results.ranking.score_matrix import VARIANT

# A point's shape, by its features and output.
MARKERS = {
    ("hvg", "embedding"): "o",
    ("full", "embedding"): "s",
    ("hvg", "expression"): "^",
    ("full", "expression"): "D",
    ("hvg", "graph"): "P",
    ("full", "graph"): "X",
    (GIVEN, "embedding"): "*",
}
CONTROL_MARKERS = "x+12"


@of_results
def batch_vs_bio(results: Results, dataset: str) -> Figure:
    """Draw each variant's batch score against its bio score; the best is at top right."""
    ranking = results.ranking(dataset)
    shown = ranking[ranking["status"] == OK]
    axes = Figure((4.6, 4.6)).add_subplot(xlabel="Batch correction", ylabel="Bio conservation")
    # Controls can lie so far out that they would squeeze the methods together.
    totals = shown.loc[shown["role"] != "control", ["batch", "bio"]].to_numpy(float)
    low = totals.min(initial=0)
    high = totals.max(initial=1)
    places = shown[["batch", "bio"]].clip(low, high)
    legend = _scatter(results, axes, shown, x=places["batch"], y=places["bio"])

    weight = results.scheme.batch_weight
    for overall in np.linspace(low, high, 11)[1:-1]:
        # From the diagonal, far past the axes both ways, in the direction that keeps the score.
        ends = overall + np.outer([-9, 9], [1 - weight, -weight])
        axes.plot(*ends.T, color="#e4e4e4", linewidth=0.7, zorder=0)
    axes.set(xlim=(low - 0.03, high + 0.03), ylim=(low - 0.03, high + 0.03), aspect="equal")

    notes = [scheme_note(results), "Grey lines join equal overall scores.", label_note(shown)]
    if not places.equals(shown[["batch", "bio"]]):
        notes.append("Controls beyond the axes are drawn at their edge.")
    if absent := dict.fromkeys(method_names(ranking[ranking["status"] != OK])):
        notes.append(f"No score: {', '.join(absent)}.")
    return finish(axes, dataset, notes, legend)


@of_results
def cilisi_vs_silhouette(results: Results, dataset: str) -> Figure:
    """Draw each variant's raw CiLISI against its label silhouette, the STACAS study's scores."""
    matrix = results.score_matrix(dataset)
    raw = pd.DataFrame(matrix.values, columns=matrix.metrics)
    raw = raw.reindex(columns=["cilisi", "asw_label"])
    shown = matrix.variants[raw.notna().all(axis=1) & matrix.rivals]
    raw = raw.loc[shown.index]
    axes = Figure((4.6, 4.6)).add_subplot(
        xlabel="CiLISI: batch mixing within types", ylabel="Label silhouette, from 0 to 1"
    )
    legend = _scatter(results, axes, shown, x=raw["cilisi"], y=raw["asw_label"])
    notes = ["Scores before rescaling; the best is at top right.", label_note(shown)]
    return finish(axes, dataset, notes, legend)


@of_results
def input_effects(results: Results, dataset: str) -> Figure:
    """Draw what choosing variable genes, and scaling, each do to a method's overall score."""
    ranking = results.ranking(dataset).query("status == 'ok' and role != 'control'")
    methods = ranking.drop_duplicates("method")
    sides = side_by_side(method_names(methods))
    sides[1].sharex(sides[0])
    places = pd.Series(np.arange(len(methods)), index=methods["method"])
    contrasts = ("features", "hvg", "full"), ("scaling", "scaled", "unscaled")
    for axes, (key, one, other) in zip(sides, contrasts, strict=True):
        rest = [name for name in VARIANT if name != key]
        pairs = ranking[ranking[key] == one].merge(
            ranking.loc[ranking[key] == other, [*rest, "overall"]], on=rest
        )
        gains = pairs["overall_x"] - pairs["overall_y"]
        _scatter(results, axes, pairs, x=gains, y=pairs["method"].map(places))
        axes.axvline(0, color="black", linewidth=0.7)
        if len(pairs):
            axes.set_xlabel(f"Overall: {one} minus {other}")
        else:
            axes.set_xlabel(f"No method has both {one} and {other}")
    notes = ["Each point compares two runs that differ in that one input.", label_note(methods)]
    return finish(sides[0], dataset, notes, _input_legend(ranking))


@of_results
def time_and_memory(results: Results, dataset: str) -> Figure:
    """Draw each method's run time and peak memory, with a point for each input."""
    variants = results.best_runs(dataset)[["method", "title", "labels", "role", "output"]]
    costs = variants.merge(results.seconds(dataset)).query("role == 'method'")
    methods = costs.sort_values("seconds").drop_duplicates("method")
    places = costs["method"].map(pd.Series(np.arange(len(methods)), index=methods["method"]))
    time, memory = side_by_side(method_names(methods))

    seconds = costs["seconds"].clip(0.01)
    _scatter(results, time, costs, x=seconds, y=places)
    _scatter(results, memory, costs, x=costs["peak_mb"] / 1000, y=places)
    time.set(xscale="log", xlabel="Seconds")
    # Start at a power of ten, at most 1, with room left of the fastest.
    leftmost = np.min(seconds.to_numpy() / 1.3, initial=1)
    time.set_xlim(10 ** np.floor(np.log10(leftmost)))
    time.xaxis.set(major_formatter="{x:,g}", minor_formatter=NullFormatter())
    memory.set(xlim=(0, 1.08 * memory.get_xlim()[1]), xlabel="Peak memory (GB)")

    note = "Time is the method's call, averaged over seeds. Memory includes its input."
    return finish(time, dataset, [note, label_note(methods)], _input_legend(costs))


def _scatter(results: Results, axes: Axes, table: pd.DataFrame, x: Any, y: Any) -> list[Line2D]:
    """Draw a point for each row, coloured by method and shaped by input, and return the legend."""
    styles = method_styles(results)
    controls = table[table["role"] == "control"]
    shapes = dict(zip(controls["method"], CONTROL_MARKERS * len(controls), strict=False))
    # The best are drawn last, on top.
    for row, *place in reversed(list(zip(table.itertuples(), x, y, strict=True))):
        shape = shapes.get(row.method, MARKERS[row.features, row.output])
        axes.plot(*place, **_marker(styles[row.method]["color"], shape, row.scaling))
    legend = method_legend(results, table)
    for handle, method in zip(legend, table["method"].unique(), strict=True):
        handle.set(marker=shapes.get(method, "o"), linestyle="none", markeredgewidth=1.4)
    gap = Line2D([], [], linestyle="none", label=" ")
    return [*legend, gap, *_input_legend(table)]


def _input_legend(table: pd.DataFrame) -> list[Line2D]:
    """Return the legend entries that explain the points' shapes."""
    kinds = sorted(set(zip(table["features"], table["output"], strict=True)))
    legend = [
        Line2D([], [], label=", ".join(kind), **_marker("black", MARKERS[kind])) for kind in kinds
    ]
    if (table["scaling"] == "scaled").any():
        legend.append(Line2D([], [], label="open: scaled", **_marker("black", "o", "scaled")))
    return legend


def _marker(colour: str, shape: str, scaling: str = "unscaled") -> dict[str, Any]:
    """Return matplotlib's keywords for a point, which is open if its input was scaled."""
    face = "none" if scaling == "scaled" else colour
    return {"marker": shape, "ms": 7, "color": colour, "mfc": face, "mew": 1.4, "linestyle": "none"}
