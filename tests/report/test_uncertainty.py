"""The intervals claim 95%. These check that on made-up scores, whose truth is known."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import scibflow as sf
from scibflow.metrics.catalog import NOISE_COLUMNS
from scibflow.results.ranking import uncertainty

REPEATS = 120
FOUR_INPUTS = list(product(["hvg", "full"], ["unscaled", "scaled"]))


@pytest.fixture
def stable_methods(monkeypatch):
    """Made-up methods do not change with their cells, so the allowance would hide errors."""
    monkeypatch.setattr(uncertainty, "INSTABILITY", 0)


@pytest.mark.parametrize(
    ("n_methods", "design"),
    [
        (2, {}),
        (2, {"n_seeds": 1, "seed_noise": 0}),
        (2, {"seed_noise": 0.03, "type_noise": 0.01}),
        (5, {"n_seeds": 1, "seed_noise": 0, "n_types": 2, "inputs": FOUR_INPUTS}),
    ],
)
def test_equal_methods_are_tied_about_as_often_as_claimed(
    made_up, n_methods, design, stable_methods
):
    quality = dict.fromkeys("abcde"[:n_methods], 0.6)
    could_be_first = [
        made_up(quality, rng=repeat, **design).ranking("d")["rank_best"] == 1
        for repeat in range(REPEATS)
    ]
    # Of two, both must be able to be first; of more, any given one.
    rate = np.all(could_be_first, axis=1).mean() if n_methods == 2 else np.mean(could_be_first)
    assert 0.92 <= rate < 0.995


def test_a_clearly_better_method_is_called_better(made_up):
    for repeat in range(20):
        ranking = made_up({"a": 0.6, "b": 0.6, "c": 0.72}, rng=repeat).ranking("d")
        assert ranking.iloc[0][["method", "rank_best", "rank_worst"]].tolist() == ["c", 1, 1]


def test_two_runs_are_compared_by_a_paired_t_test_over_the_splits(made_up, stable_methods):
    results = made_up({"a": 0.6, "b": 0.62}, n_seeds=1).but(panel="cilisi", rescale="none")
    noise = results.scores.set_index(["method", "metric"])[NOISE_COLUMNS]
    a, b = (0.4 * noise.loc[m, "cilisi"] + 0.6 * noise.loc[m, "asw_label"] for m in "ab")
    expected = stats.t.ppf(0.975, len(NOISE_COLUMNS)) * np.sqrt(np.mean((a - b) ** 2))
    row = results.comparisons().iloc[0]
    assert row["high"] - row["difference"] == pytest.approx(expected)


def test_without_noise_from_cells_the_seeds_give_welchs_test(made_up, stable_methods):
    results = made_up({"a": 0.6, "b": 0.7}, type_noise=0).but(panel="cilisi", rescale="none")
    raw = results.scores.pivot(index=["method", "seed"], columns="metric", values="value")
    overall = 0.4 * raw["cilisi"] + 0.6 * raw["asw_label"]
    expected = stats.ttest_ind(overall["a"], overall["b"], equal_var=False).confidence_interval()
    assert results.comparisons().loc[0, ["low", "high"]].tolist() == pytest.approx(list(expected))


def test_the_comparisons_give_the_ranges_of_ranks(made_up):
    quality = {"a": 0.5, "b": 0.52, "c": 0.6, "floor": 0.1, "x": None}
    results = made_up(quality, inputs=FOUR_INPUTS, roles={"floor": "control"})
    pairs = results.comparisons()
    assert len(pairs) == 12 * 11
    keys = ["method", "features", "scaling"]
    counts = pairs.assign(wins=pairs["low"] > 0, losses=pairs["high"] < 0).groupby(keys).sum()
    ranking = results.ranking().set_index(keys).loc[counts.index]
    assert 0 < counts["wins"].sum() < len(pairs) / 2
    assert ranking["rank_best"].tolist() == (1 + counts["losses"]).tolist()
    assert ranking["rank_worst"].tolist() == (12 - counts["wins"]).tolist()


def test_scores_that_were_not_resampled_get_no_intervals(made_up):
    scores = made_up({"a": 0.6, "b": 0.7}).scores.drop(columns=NOISE_COLUMNS)
    assert sf.ranking.rank(scores)[["overall_low", "rank_best"]].isna().all(axis=None)


def test_controls_take_no_part_unless_they_set_the_range(made_up):
    roles = {"floor": "control", "ceiling": "control"}
    results = made_up(
        {"a": 0.5, "b": 0.6, "floor": 0.1, "ceiling": 0.9}, roles=roles, type_noise=0, seed_noise=0
    )
    ranking = results.but(rescale="rivals").ranking("d").set_index("method")
    assert ranking["overall"].to_dict() == pytest.approx({"b": 1, "a": 0, "ceiling": 1, "floor": 0})
    assert ranking["rank"].count() == 2
    ranking = results.but(rescale="controls").ranking("d").set_index("method")
    assert ranking.loc[["a", "b"], "overall"].tolist() == pytest.approx([0.5, 0.625])
