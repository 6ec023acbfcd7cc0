import scibflow as sf
from scibflow.results.verdict import Verdict, cautions


def test_the_answer_names_ties_labels_and_speed(made_up):
    quality = {"slow": 0.705, "quick": 0.7, "poor": 0.5, "ss": 0.8}
    verdict = Verdict(
        made_up(quality, type_noise=0, seconds={"slow": 600, "quick": 20, "poor": 1}), "d"
    )
    assert verdict.headline() == "Best without labels: slow (hvg, unscaled)"
    assert verdict.how_sure().endswith(" quick cannot be told apart from it.")
    name, text = verdict.with_labels()
    assert name.startswith("ss ")
    assert "seen most of the answer" in text
    assert "withheld (and on all): NMI 0.12" in text
    name, text = verdict.for_its_time()
    assert name.startswith("quick ")
    assert "poor (hvg, unscaled) takes 1 s" in text
    assert cautions(verdict) == []


def test_one_seed_is_owned_up_to(made_up):
    text = Verdict(made_up({"a": 0.8, "b": 0.5}, n_seeds=1), "d").how_sure()
    assert "clearly ahead" in text
    assert "With one seed" in text


def test_the_winner_is_checked_by_ranking_again(made_up):
    results = made_up({"mixes": 0.6, "keeps": 0.6, "third": 0.55}, type_noise=0.01)
    scores = results.scores
    of_mixing = scores["metric"].isin(["kbet", "asw_batch"])
    scores.loc[(scores["method"] == "mixes") & of_mixing, "value"] += 0.3
    scores.loc[(scores["method"] == "keeps") & (scores["metric"] == "nmi"), "value"] += 0.35
    verdict = Verdict(results, "d")
    panel = sf.metrics.PANELS["scib"]
    for check in verdict.checks.itertuples():
        options = {}
        rows = scores[scores["method"] != check.setting]
        if check.change == "without metric":
            options["panel"] = panel._replace(metrics=tuple(set(panel.metrics) - {check.setting}))
        elif check.change == "batch weight":
            options["batch_weight"] = float(check.setting)
        elif check.change == "rescaling":
            options["rescale"] = check.setting
        elif check.change == "panel":
            options["panel"] = check.setting
        assert sf.ranking.rank(rows, **options)["method"].iloc[0] == check.method
    lines = list(verdict.robustness())
    assert lines[0].startswith("At a batch weight of 0 to ")
    assert lines[0].endswith("keeps is first.")


def test_warnings_that_the_data_supports(made_up):
    roles = {"unintegrated": "baseline", "shuffled": "control"}
    results = made_up(
        {"unintegrated": 0.5, "a": 0.7, "b": 0.55, "shuffled": 0.6, "broken": None}, roles=roles
    )
    rows = results.by_label
    rows.loc[(rows["method"] == "a") & (rows["label"] == "type 3"), "value"] = 0.1
    results.composition.drop(index=0, inplace=True)
    confounded, merged, control, failed = cautions(Verdict(results, "d"))
    assert "type 0 (in batch 1)" in confounded
    assert merged.startswith("a mixes batches partly by merging types")
    assert "type 3" in merged
    assert "“shuffled” scores as well as 1 of 2 methods" in control
    assert failed.startswith("broken failed in 3 runs")
