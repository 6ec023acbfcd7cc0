"""Results that an earlier version stored open whole."""

from pathlib import Path

import anndata
import pandas as pd
import pytest

import scibflow as sf
from scibflow.cli.export import export
from scibflow.pipeline.report.figures import drawings
from scibflow.results.verdict import Verdict

FOLDER = Path(__file__).with_name("results_format_1")


def test_they_rank_as_they_did_and_every_figure_is_drawn():
    results = sf.Results.read(FOLDER)
    stored = pd.read_table(FOLDER / "ranking.tsv").query("panel == 'scib'")
    for column in "batch", "bio", "overall", "rank":
        assert results.ranking()[column].tolist() == pytest.approx(stored[column].tolist())
    figures = [getattr(sf.pl, each.kind)(results, *each.names) for each in drawings(results)]
    assert len(figures) == 12


def test_the_second_format_keeps_its_intervals_verdict_and_embedding(tmp_path):
    folder = FOLDER.with_name("results_format_2")
    results = sf.Results.read(folder)
    for table, columns in ("ranking", ["overall", "overall_low"]), ("comparisons", ["low"]):
        stored = pd.read_table(folder / f"{table}.tsv").query("panel == 'scib'")
        assert getattr(results, table)()[columns].to_numpy() == pytest.approx(
            stored[columns].to_numpy()
        )
    assert "Winner: STACAS" in export(tmp_path / "copy.h5ad", folder, None, None)
    assert anndata.read_h5ad(tmp_path / "copy.h5ad").obsm["X_stacas"].shape == (120, 5)


def test_they_say_that_they_lack_intervals():
    verdict = Verdict(sf.Results.read(FOLDER), "tiny")
    assert verdict.headline().startswith("Too little evidence. Best guess: STACAS")
    assert "lack scores on resampled cells" in verdict.how_sure()


def test_their_embeddings_are_exported(tmp_path):
    export(tmp_path / "copy.h5ad", FOLDER, None, None)
    assert anndata.read_h5ad(tmp_path / "copy.h5ad").obsm["X_stacas"].shape == (120, 5)
