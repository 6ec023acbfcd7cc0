from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import scibflow as sf
from scibflow.pipeline.report.figures import drawings

AWKWARD = r"$\frac$ <b>é"
INPUTS = [("hvg", "unscaled"), ("full", "scaled"), ("hvg", "scaled")]


@pytest.fixture(scope="module")
def results(made_up):
    quality = {"good": 0.8, AWKWARD: 0.4, "broken": None}
    return made_up(quality, datasets=[AWKWARD, "other"], prefix=AWKWARD, inputs=INPUTS[:2])


def texts(figure, tmp_path):
    sf.pl.save(figure, tmp_path / "figure.svg")
    nodes = ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")
    return [node.text.strip() for node in nodes]


def test_the_summary_shows_rank_order_raw_scores_and_failures(results, tmp_path):
    shown = texts(sf.pl.summary(results, AWKWARD), tmp_path)
    assert shown.index("good") < shown.index(AWKWARD) < shown.index("broken")
    means = (
        results.rows("scores", AWKWARD)
        .query("metric == 'kbet'")
        .groupby(["method", "features"])["value"]
        .mean()
    )
    assert {f"{value:.2f}" for value in means.dropna()} | {"failed"} <= set(shown)


def test_the_scatter_puts_batch_across_and_names_what_is_missing(results, tmp_path):
    figure = sf.pl.batch_vs_bio(results, AWKWARD, panel="cilisi")
    points = [line.get_xydata()[0] for line in figure.axes[0].lines if len(line.get_xdata()) == 1]
    expected = results.but(panel="cilisi").ranking(AWKWARD)[["batch", "bio"]].dropna()
    np.testing.assert_allclose(points[::-1], expected)
    assert "No score: broken." in " ".join(texts(figure, tmp_path))


def test_the_table_across_datasets_gives_mean_ranks(results, tmp_path):
    assert {"1.00", "2.00", "3.00", "fail", AWKWARD} <= set(
        texts(sf.pl.across_datasets(results), tmp_path)
    )


def test_every_figure_keeps_names_as_editable_text(results, tmp_path):
    wanted = [drawing for drawing in drawings(results) if drawing.dataset == AWKWARD]
    assert len(wanted) == 10
    for drawing in wanted:
        assert AWKWARD in texts(getattr(sf.pl, drawing.kind)(results, *drawing.names), tmp_path)


def test_a_method_has_one_colour_on_every_dataset_and_figure(results):
    scores = results.scores
    results = replace(
        results, scores=scores[(scores["dataset"] != "other") | (scores["method"] != "good")]
    )
    colours = {
        handle.get_color()
        for draw in (sf.pl.batch_vs_bio, sf.pl.rank_vs_weight, sf.pl.cilisi_vs_silhouette)
        for dataset in results.datasets
        for handle in draw(results, dataset).legends[0].legend_handles
        if AWKWARD in handle.get_label()
    }
    assert len(colours) == 1


@pytest.mark.parametrize("draw", ["rank_ranges", "metric_heatmap", "type_scores", "composition"])
def test_names_do_not_overlap_in_a_large_study(made_up, draw):
    quality = {f"a method with a rather long name, number {i}": 0.4 + i / 50 for i in range(20)}
    results = made_up(quality, n_types=60, n_seeds=1, n_batches=200, inputs=INPUTS)
    figure = getattr(sf.pl, draw)(results)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    middles = np.sort([label.get_window_extent().y0 for label in labels]) * 72 / figure.dpi
    assert np.diff(middles).min() >= labels[0].get_fontsize()
