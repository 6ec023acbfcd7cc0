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
    ranking, weight = results.ranking(dataset), results.scheme.batch_weight
    shown = ranking[ranking["status"] == OK]
    axes = Figure((4.6, 4.6)).add_subplot(xlabel="Batch correction", ylabel="Bio conservation")
    legend = _scatter(results, axes, shown, shown["batch"], shown["bio"])
    low, high = (
        f(shown[["batch", "bio"]].to_numpy(float), initial=i) for f, i in [(np.min, 0), (np.max, 1)]
    )
    for overall in np.linspace(low, high, 11)[1:-1]:
        line = overall + np.outer([-9, 9], [1 - weight, -weight])
        axes.plot(*line.T, color="#e4e4e4", linewidth=0.7, zorder=0)
    axes.set(xlim=(low - 0.03, high + 0.03), ylim=(low - 0.03, high + 0.03), aspect="equal")
    absent = dict.fromkeys(method_names(ranking[ranking["status"] != OK]))
    notes = [scheme_note(results), "Grey lines join equal overall scores.", label_note(shown)]
    return finish(axes, dataset, [*notes, f"No score: {', '.join(absent)}." * bool(absent)], legend)


@of_results
def cilisi_vs_silhouette(results: Results, dataset: str) -> Figure:
    """Draw the STACAS study's two raw scores."""
    matrix = results.score_matrix(dataset)
    raw = pd.DataFrame(matrix.values, columns=matrix.metrics).reindex(
        columns=["cilisi", "asw_label"]
    )
    shown = matrix.variants[raw.notna().all(axis=1) & matrix.rivals]
    raw = raw.loc[shown.index]
    axes = Figure((4.6, 4.6)).add_subplot(
        xlabel="CiLISI: batch mixing within types", ylabel="Label silhouette, from 0 to 1"
    )
    legend = _scatter(results, axes, shown, raw["cilisi"], raw["asw_label"])
    return finish(
        axes, dataset, ["Raw scores; the best is at top right.", label_note(shown)], legend
    )


@of_results
def input_effects(results: Results, dataset: str) -> Figure:
    """Draw what choosing variable genes, and scaling, each do to a method's overall score."""
    ranking = results.ranking(dataset).query("status == 'ok' and role != 'control'")
    methods = ranking.drop_duplicates("method")
    sides = side_by_side(method_names(methods))
    sides[1].sharex(sides[0])
    places = pd.Series(np.arange(len(methods)), methods["method"])
    contrasts = ("features", "hvg", "full"), ("scaling", "scaled", "unscaled")
    for axes, (key, one, other) in zip(sides, contrasts, strict=True):
        rest = [name for name in ("method", "output", "features", "scaling") if name != key]
        pairs = ranking[ranking[key] == one].merge(
            ranking.loc[ranking[key] == other, [*rest, "overall"]], on=rest
        )
        _scatter(
            results,
            axes,
            pairs,
            pairs["overall_x"] - pairs["overall_y"],
            pairs["method"].map(places),
        )
        axes.axvline(0, color="black", linewidth=0.7)
        axes.set_xlabel(
            f"Overall: {one} minus {other}"
            if len(pairs)
            else f"No method has both {one} and {other}"
        )
    notes = ["Each point compares two runs that differ in that one input.", label_note(methods)]
    return finish(sides[0], dataset, notes, _input_legend(ranking))


@of_results
def time_and_memory(results: Results, dataset: str) -> Figure:
    """Draw each input's run time and peak memory."""
    variants = results.best_runs(dataset)[["method", "title", "labels", "role", "output"]]
    costs = variants.merge(results.seconds(dataset)).query("role == 'method'")
    methods = costs.sort_values("seconds").drop_duplicates("method")
    places = costs["method"].map(pd.Series(np.arange(len(methods)), methods["method"]))
    sides = side_by_side(method_names(methods))
    _scatter(results, sides[0], costs, costs["seconds"].clip(0.01), places)
    _scatter(results, sides[1], costs, costs["peak_mb"] / 1000, places)
    sides[0].set(xscale="log", xlabel="Seconds")
    sides[0].set_xlim(
        10 ** np.floor(np.log10(np.min(costs["seconds"].clip(0.01).to_numpy() / 1.3, initial=1)))
    )
    sides[0].xaxis.set(major_formatter="{x:,g}", minor_formatter=NullFormatter())
    sides[1].set(xlim=(0, 1.08 * sides[1].get_xlim()[1]), xlabel="Peak memory (GB)")
    notes = ["Time is the method's call, averaged over seeds. Memory includes its input."]
    return finish(sides[0], dataset, [*notes, label_note(methods)], _input_legend(costs))


def _scatter(results: Results, axes: Axes, table: pd.DataFrame, x: Any, y: Any) -> list[Line2D]:
    look, controls = method_styles(results), table[table["role"] == "control"]
    shapes = dict(zip(controls["method"], CONTROL_MARKERS * len(controls), strict=False))
    for row, *place in reversed(list(zip(table.itertuples(), x, y, strict=True))):
        shape = shapes.get(row.method, MARKERS[row.features, row.output])
        axes.plot(*place, **_marker(look[row.method]["color"], shape, row.scaling))
    legend = method_legend(results, table)
    for handle, method in zip(legend, table["method"].unique(), strict=True):
        handle.set(marker=shapes.get(method, "o"), linestyle="none", markeredgewidth=1.4)
    return [*legend, Line2D([], [], linestyle="none", label=" "), *_input_legend(table)]


def _input_legend(table: pd.DataFrame) -> list[Line2D]:
    kinds = sorted(set(zip(table["features"], table["output"], strict=True)))
    legend = [Line2D([], [], label=", ".join(k), **_marker("black", MARKERS[k])) for k in kinds]
    scaled = Line2D([], [], label="open: scaled", **_marker("black", "o", "scaled"))
    return legend + [scaled] * bool((table["scaling"] == "scaled").any())


def _marker(colour: str, shape: str, scaling: str = "unscaled") -> dict[str, Any]:
    face = "none" if scaling == "scaled" else colour
    return {"marker": shape, "ms": 7, "color": colour, "mfc": face, "mew": 1.4, "linestyle": "none"}
