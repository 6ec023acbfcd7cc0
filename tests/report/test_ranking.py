import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import scibflow as sf
from scibflow.results.ranking.fixed_scale import REFERENCES


def table(values, dataset="d", **columns):
    """Make scores from {method: {metric: value}}; None is a failure."""
    rows = [
        {"method": method, "metric": metric, "value": value}
        | {"status": "failed" if value is None else "ok"}
        for method, metrics in values.items()
        for metric, value in metrics.items()
    ]
    variant = {"output": "embedding", "features": "hvg", "scaling": "unscaled", "seed": 0}
    return pd.DataFrame(rows).assign(dataset=dataset, **variant | columns).astype({"value": float})


def ranked(scores, **options):
    return sf.ranking.rank(scores, **options).set_index("method")


THREE = {
    "a": {"kbet": 0.2, "nmi": 0.9, "graph_clisi": 0.999},
    "b": {"kbet": 0.6, "nmi": 0.5, "graph_clisi": 1.0},
    "c": {"kbet": 0.3, "nmi": 0.6, "graph_clisi": 0.999},
}


def test_published_rules_are_min_max():
    result = ranked(table(THREE), rules="published")
    assert result["overall"].to_dict() == pytest.approx({"a": 0.3, "b": 0.7, "c": 0.175})
    assert result["rank"].to_dict() == {"b": 1, "a": 2, "c": 3}


def test_fair_rules_keep_a_negligible_spread_negligible():
    assert ranked(table(THREE), rescale="rivals")["bio"].to_dict() == pytest.approx(
        {"a": 1.495 / 2, "b": 0.505 / 2, "c": 0.745 / 2}
    )


@pytest.mark.parametrize("seed", range(10))
def test_by_default_adding_a_method_changes_no_other_score(seed):
    rng = np.random.default_rng(seed)
    metrics = ["kbet", "pcr_batch", "nmi", "asw_label"]
    values = {m: dict(zip(metrics, rng.random(4), strict=True)) for m in "abcd"}
    values["a"]["nmi"] = None
    values["d"]["kbet"] = None
    whole = ranked(table(values))
    for left_out in values:
        fewer = ranked(table({m: scores for m, scores in values.items() if m != left_out}))
        assert fewer["overall"].to_dict() == pytest.approx(
            whole["overall"].drop(left_out).to_dict()
        )


def test_the_fixed_scale_is_the_stated_line():
    result = ranked(table({"a": {"kbet": 0.1, "nmi": 0.9}}))
    expected = [
        0.5 + (value - REFERENCES[name].typical) / (2 * REFERENCES[name].span)
        for name, value in (("kbet", 0.1), ("nmi", 0.9))
    ]
    assert result.loc["a", ["batch", "bio"]].tolist() == pytest.approx(expected)
    assert REFERENCES.keys() == sf.metrics.METRICS.keys()


def test_the_fair_rules_rank_steady_versions_as_far_as_they_count():
    values = {"kbet": 0.5, "nmi": 0.8, "isolated_f1": 0.1, "isolated_f1_steady": 0.5}
    scores = table({"a": values})
    scores["weight"] = np.where(scores["metric"] == "isolated_f1_steady", 0.25, 1)
    assert ranked(scores, rescale="none")["bio"].item() == pytest.approx((0.8 + 0.25 * 0.5) / 1.25)
    assert ranked(scores, rescale="none", rules="published")["bio"].item() == pytest.approx(0.45)


def test_a_narrow_embedding_is_flagged():
    scores = table(THREE)
    scores["dimensions"] = scores["method"].map({"a": 30, "b": 8, "c": 29})
    notes = ranked(scores)["note"]
    assert notes[notes != ""].to_dict() == {"b": "has 8 dimensions, unlike the rest"}


def test_the_weight_moves_the_winner():
    assert ranked(table(THREE), batch_weight=0).index[0] == "a"
    assert ranked(table(THREE), batch_weight=1).index[0] == "b"


def test_seeds_are_averaged_before_scaling():
    second = table({"a": {"kbet": 1.0}}, seed=1)
    result = ranked(pd.concat([table(THREE), second], ignore_index=True), rules="published")
    assert result["batch"].to_dict() == pytest.approx({"a": 1, "b": 1, "c": 0})


def test_fair_rules_rank_only_on_metrics_that_all_runs_have():
    extra = table({"c": {"hvg_overlap": 1.0, "trajectory": 1.0}, "a": {"trajectory": 0.0}})
    with_extra = ranked(pd.concat([table(THREE), extra], ignore_index=True))
    pd.testing.assert_frame_equal(with_extra, ranked(table(THREE)))


@pytest.mark.parametrize("rules", ["fair", "published"])
def test_a_failed_run_is_last_and_changes_no_other_score(rules):
    result = ranked(table({"x": dict.fromkeys(THREE["a"])} | THREE), rules=rules)
    assert result.loc["x", ["rank", "status"]].tolist() == [4, "failed"]
    assert result["overall"][:3].equals(ranked(table(THREE), rules=rules)["overall"])


@pytest.mark.parametrize("seed", range(20))
def test_failing_a_metric_never_raises_a_score(seed):
    rng = np.random.default_rng(seed)
    metrics = ["kbet", "pcr_batch", "nmi", "ari"]
    values = {m: dict(zip(metrics, rng.random(4) ** 3, strict=True)) for m in "abcd"}
    before = ranked(table(values)).loc["a"]
    failing = rng.choice(metrics)
    values["a"][failing] = None
    after = ranked(table(values)).loc["a"]
    assert after["overall"] <= before["overall"] + 1e-12
    assert after["note"] == f"failed: {failing}"


def test_a_panel_without_a_batch_metric_names_no_winner():
    result = ranked(table({"a": {"asw_label": 0.6}, "b": {"asw_label": 0.9}}), panel="cilisi")
    assert set(result["status"]) == {"not applicable"}
    assert result["rank"].isna().all()


def test_a_dataset_with_one_feature_set_counts_for_both():
    def scores(a, b, *place, **columns):
        return table({"a": {"kbet": a, "nmi": a}, "b": {"kbet": b, "nmi": b}}, *place, **columns)

    parts = [scores(0.1, 0.5, "wide"), scores(0.9, 0.2, "wide", features="full"), scores(1, 0, "x")]
    across = sf.ranking.rank_across(sf.ranking.rank(pd.concat(parts, ignore_index=True)))
    best = across.drop_duplicates("method")[["method", "features", "mean_rank", "datasets"]]
    assert best.to_numpy().tolist() == [["a", "full", 1, 2], ["b", "hvg", 2, 2]]


def test_a_seed_that_has_not_run_costs_nothing():
    waiting = table({"a": dict.fromkeys(THREE["a"]), "x": dict.fromkeys(THREE["a"])}, seed=1)
    result = ranked(pd.concat([table(THREE), waiting.assign(status="not run")], ignore_index=True))
    assert result["overall"][:3].equals(ranked(table(THREE))["overall"])
    assert result.loc["x", "status"] == "not run"


def order_across(*datasets):
    """Rank across datasets, each given as {method: value of every metric}."""
    tables = [
        table({m: {"kbet": value, "nmi": value} for m, value in values.items()}, f"d{number}")
        for number, values in enumerate(datasets)
    ]
    across = sf.ranking.rank_across(sf.ranking.rank(pd.concat(tables, ignore_index=True)))
    return across.groupby("method", sort=False)["mean_rank"].first()


def test_not_applying_to_a_dataset_neither_wins_nor_loses():
    everywhere = {"middle": 0.5, "low": 0.3}
    order = order_across(everywhere | {"best": 0.9, "worst": 0.1}, everywhere, everywhere)
    assert order.to_dict() == {"best": 1, "middle": 2, "low": 3, "worst": 4}
    assert order.index.tolist() == ["best", "middle", "low", "worst"]


@pytest.mark.parametrize("seed", range(5))
def test_without_gaps_the_mean_rank_is_the_plain_one(seed):
    values = pd.DataFrame(np.random.default_rng(seed).integers(1, 5, (6, 4)) / 5, list("abcdef"))
    order = order_across(*values.to_dict().values())
    assert order.to_dict() == pytest.approx(values.rank(ascending=False).mean(axis=1).to_dict())


def test_a_method_that_failed_is_below_all_that_ran():
    ran = {"a": 0.5, "b": 0.3, "c": 0.1, "never": None}
    order = order_across(ran | {"once": 0.9}, ran | {"once": 0.9}, ran | {"once": None})
    assert order.index.tolist() == ["a", "b", "c", "once", "never"]


def test_a_failed_run_has_no_rank_where_nothing_else_has():
    scores = table({"x": {"pcr_batch": None}, "a": {"pcr_batch": 0.5}})
    result = ranked(scores)
    assert result.index.tolist() == ["a", "x"]
    assert result["rank"].isna().all()
    assert sf.ranking.rank_across(result.reset_index()).empty


def test_graph_outputs_are_ranked_apart_on_the_metrics_that_they_have():
    embeddings = table(
        {name: metrics | {"asw_label": 0.5 + metrics["kbet"]} for name, metrics in THREE.items()}
    )
    scores = pd.concat([embeddings, table({"g": THREE["a"]}, output="graph")], ignore_index=True)
    pd.testing.assert_frame_equal(ranked(scores), ranked(embeddings))
    together = ranked(scores, panel=sf.metrics.PANELS["scib"].for_graphs())
    assert together.loc["g", "overall"] == together.loc["a", "overall"]


def test_results_made_by_but_share_their_rankings():
    results = sf.Results(table(THREE))
    first = results.but(batch_weight=1).score_matrix("d")
    assert (
        results.but(rules="published").but(rules="fair", batch_weight=1).score_matrix("d") is first
    )
    assert results.but(batch_weight=1).ranking("d")["method"].iloc[0] == "b"
    assert results.but(batch_weight=0).ranking("d")["method"].iloc[0] == "a"


def test_results_with_other_tables_are_ranked_afresh():
    results = sf.Results(table(THREE))
    assert len(results.ranking("d")) == 3
    assert len(replace(results, scores=results.scores.query("method != 'a'")).ranking("d")) == 2


def test_editing_a_ranking_changes_no_later_one():
    results = sf.Results(table(THREE))
    edited = results.ranking("d")
    edited.loc[:, "overall"] = 0.0
    edited.index.name = "edited"
    pd.testing.assert_frame_equal(results.ranking("d"), sf.Results(table(THREE)).ranking("d"))


def test_ranked_results_can_be_pickled():
    results = sf.Results(table(THREE)).but(panel=sf.metrics.Panel("mine", ["kbet", "nmi"]))
    expected = results.ranking()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(results)).ranking(), expected)
