"""The intervals claim 95%. These check that on made-up scores, whose truth is known."""

import numpy as np
import pytest
from scipy import stats

import scibflow as sf

REPEATS = 120


@pytest.mark.parametrize(
    ("n_methods", "noise"),
    [
        (2, {}),
        (2, {"n_seeds": 1, "seed_noise": 0}),
        (2, {"seed_noise": 0.03, "type_noise": 0.01}),
        (5, {"n_types": 5}),
    ],
)
def test_equal_methods_are_tied_about_as_often_as_claimed(made_up, n_methods, noise):
    quality = dict.fromkeys("abcde"[:n_methods], 0.6)
    could_be_first = [
        made_up(quality, rng=repeat, **noise).ranking("d")["rank_best"] == 1
        for repeat in range(REPEATS)
    ]
    # Of two, both must be able to be first; of more, any given one.
    rate = np.all(could_be_first, axis=1).mean() if n_methods == 2 else np.mean(could_be_first)
    assert 0.91 <= rate < 0.995


def test_a_clearly_better_method_is_called_better(made_up):
    for repeat in range(20):
        ranking = made_up({"a": 0.6, "b": 0.6, "c": 0.72}, rng=repeat).ranking("d")
        assert ranking.iloc[0][["method", "rank_best", "rank_worst"]].tolist() == ["c", 1, 1]


def test_one_deterministic_run_each_gives_a_paired_t_test_over_types(made_up):
    results = made_up({"a": 0.6, "b": 0.62}, n_seeds=1).but(panel="cilisi", rescale="none")
    values = results.by_label.pivot_table("value", "label", ["method", "metric"])
    overall = {m: 0.4 * values[m, "cilisi"] + 0.6 * values[m, "asw_label"] for m in "ab"}
    low, high = stats.ttest_rel(overall["a"], overall["b"]).confidence_interval()
    row = results.ranking("d").iloc[0]
    assert row["overall_high"] - row["overall_low"] == pytest.approx((high - low) / 2)


def test_without_types_the_seeds_give_a_t_interval(made_up):
    scores = made_up({"a": 0.6, "b": 0.7}).scores
    row = sf.ranking.rank(scores, panel="cilisi", rescale="none").iloc[0]
    raw = scores[scores["method"] == row["method"]].pivot(
        index="seed", columns="metric", values="value"
    )
    expected = stats.ttest_1samp(
        0.4 * raw["cilisi"] + 0.6 * raw["asw_label"], 0
    ).confidence_interval()
    assert row[["overall_low", "overall_high"]].tolist() == pytest.approx(list(expected))
    assert sf.ranking.rank(scores[scores["seed"] == 0])["rank_best"].isna().all()


def test_controls_take_no_part_unless_they_set_the_range(made_up):
    roles = {"floor": "control", "ceiling": "control"}
    results = made_up(
        {"a": 0.5, "b": 0.6, "floor": 0.1, "ceiling": 0.9}, roles=roles, type_noise=0, seed_noise=0
    )
    ranking = results.ranking("d").set_index("method")
    assert ranking["overall"].to_dict() == pytest.approx({"b": 1, "a": 0, "ceiling": 1, "floor": 0})
    assert ranking["rank"].count() == 2
    ranking = results.but(rescale="controls").ranking("d").set_index("method")
    assert ranking.loc[["a", "b"], "overall"].tolist() == pytest.approx([0.5, 0.625])
