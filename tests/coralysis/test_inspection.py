import anndata
import numpy as np
import pandas as pd
import pytest

import scibflow as sf


def test_coefficients_by_name_reproduce_the_log_odds(trained):
    table = sf.get.coralysis_coefficients(trained, run=3, round=1, cluster=0)
    probability = sf.get.coralysis_probabilities(trained, run=3, round=1).to_numpy(dtype=float)
    margins = trained[:, table["feature"]].X @ table["coefficient"].to_numpy()
    assert np.ptp(np.log(probability[:, 0] / probability[:, 1]) - margins) < 1e-3
    assert table["coefficient"].is_monotonic_decreasing


def test_majority_voting_takes_the_best_of_all_clusters(trained):
    table, wanted = sf.get.coralysis_probabilities(trained), trained.obs["cell_type"] == "type_2"
    scores = {}
    for run, number, cluster in table.columns:
        called = table[run][number].to_numpy().argmax(axis=1) == cluster
        both = np.sum(called & wanted)
        scores[run, number, cluster] = np.sqrt(both / wanted.sum() * both / max(called.sum(), 1))
    markers = sf.get.coralysis_markers(trained, "cell_type").query("label == 'type_2'")
    best = markers.iloc[0]
    assert best["score"] == pytest.approx(max(scores.values()))
    assert scores[best["run"], best["round"], best["cluster"]] == pytest.approx(best["score"])
    top = trained[:, best["feature"]].X.toarray()
    assert top[wanted].mean() > top[~wanted].mean()


def test_the_models_work_after_saving_and_reordering(trained, tmp_path):
    trained.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")[::-1, ::-1]
    expected = sf.get.coralysis_probabilities(trained, run=0)[::-1]
    pd.testing.assert_frame_equal(sf.get.coralysis_probabilities(saved, run=0), expected, atol=1e-4)
    with pytest.raises(sf.InputError, match="lost 1 of"):
        sf.get.coralysis_probabilities(saved[:, 1:])
    with pytest.raises(sf.InputError, match="no round 5"):
        sf.get.coralysis_coefficients(saved, round=5)
