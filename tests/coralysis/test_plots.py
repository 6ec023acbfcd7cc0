import numpy as np
import pytest
from numpy.testing import assert_allclose

import scibflow as sf


@pytest.fixture
def adata(trained):
    trained.obs["cell_type"] = trained.obs["cell_type"].cat.rename_categories({"type_1": r"$\x$"})
    trained.obsm["X_umap"] = trained.obsm["X_coralysis"][:, :2]
    sf.tl.coralysis_probability(trained)
    return trained


@pytest.fixture
def drawn(tmp_path):
    """Render a figure, and return its first axes."""

    def draw(figure):
        sf.pl.save(figure, tmp_path / "figure.png")
        return figure.axes[0]

    return draw


@pytest.mark.parametrize("color", [None, "probability", "cell_type"])
def test_every_round_of_the_tree_holds_every_cell(adata, drawn, color):
    axes = drawn(sf.pl.coralysis_tree(adata, color))
    assert sum(int(text.get_text().split()[-1]) for text in axes.texts) == 5 * adata.n_obs


def test_the_probability_figures_show_the_probability(adata, drawn):
    probability = np.sort(adata.obs["coralysis_probability"])
    assert_allclose(
        np.sort(drawn(sf.pl.probability_umap(adata)).collections[0].get_array()), probability
    )
    adata.obs["time"] = -adata.obs["coralysis_probability"]
    assert "-1.00" in drawn(sf.pl.probability_vs_pseudotime(adata, "time", "cell_type")).get_title()
    assert len(drawn(sf.pl.probability_density(adata, "cell_type", "batch")).collections) == 3


def test_rounds_are_drawn_without_changing_the_data(adata, drawn):
    slots = set(adata.obsm)
    assert len(drawn(sf.pl.coralysis_rounds(adata, "batch")).figure.axes) == 4
    assert set(adata.obsm) == slots


def test_the_heatmaps_show_the_tables(adata, drawn):
    axes = drawn(sf.pl.coralysis_coefficients(adata, "cell_type", n_features=1))
    best = sf.get.coralysis_markers(adata, "cell_type").groupby("label")["feature"].first()
    assert [label.get_text() for label in axes.get_xticklabels()] == list(best.unique())

    bins = sf.tl.probability_bins(adata, "cell_type", groups="batch")
    assert_allclose(
        drawn(sf.pl.bin_groups(bins, "type_2", "batch")).collections[0].get_array().sum(0), 1
    )
    shown = {label.get_text() for label in drawn(sf.pl.bin_genes(bins, "type_2")).get_yticklabels()}
    assert shown == set(sf.tl.bin_correlations(bins)["type_2"].abs().nlargest(20).index)


def test_the_mapping_figures_show_the_calls(adata, drawn):
    mapper = sf.tl.CoralysisReference.from_adata(adata, "cell_type", umap_key="X_umap")
    mapper.map(adata)
    shares = drawn(sf.pl.mapping_confusion(adata, "cell_type")).collections[0].get_array()
    assert shares.diagonal().min() > 0.9
    assert drawn(sf.pl.mapping_confidence(adata, "cell_type")).get_xlabel() == "Confidence"
    points = drawn(sf.pl.mapping_umap(adata, mapper)).collections
    assert [len(layer.get_offsets()) for layer in points] == [1200, 1200]
