from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import scibflow as sf

AWKWARD = r"$\frac$ <b>é"


@pytest.fixture
def scores():
    index = pd.MultiIndex.from_product(
        [[AWKWARD, "other"], ["good", AWKWARD, "broken"], sf.metrics.METRICS],
        names=["dataset", "method", "metric"],
    )
    table = index.to_frame(index=False).assign(output="embedding", features="hvg", scaling="scaled")
    table["value"] = table["method"].map({"good": 0.87, AWKWARD: 0.31})
    return table.assign(status=np.where(table["value"].isna(), "failed", "ok"))


def texts(figure, tmp_path):
    sf.pl.save(figure, tmp_path / "figure.svg")
    return [node.text for node in ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")]


def test_the_summary_shows_rank_order_raw_scores_and_failures(scores, tmp_path):
    shown = texts(sf.pl.summary(scores, AWKWARD), tmp_path)
    assert shown.index("good") < shown.index(AWKWARD) < shown.index("broken")
    assert shown.count("0.87") == 14
    assert "failed" in shown


def test_the_scatter_puts_batch_across_and_names_what_is_missing(scores, tmp_path):
    scores.loc[(scores["metric"] == "cilisi") & (scores["method"] == "good"), "value"] = 0
    figure = sf.pl.batch_vs_bio(scores, AWKWARD, panel="cilisi")
    points = [line.get_xydata()[0] for line in figure.axes[0].lines if len(line.get_xdata()) == 1]
    np.testing.assert_allclose(points, [[1, 0], [0, 1]], atol=1e-9)
    assert "Some runs have no score: broken." in texts(figure, tmp_path)


def test_the_table_across_datasets_gives_mean_ranks(scores, tmp_path):
    shown = texts(sf.pl.across_datasets(sf.ranking.rank_across(sf.ranking.rank(scores))), tmp_path)
    assert {"1.00", "2.00", "3.00", "fail", AWKWARD} <= set(shown)
