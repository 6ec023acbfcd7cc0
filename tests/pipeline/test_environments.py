"""The methods that have environments of their own, built by Snakemake: `make test-envs`."""

import os
from pathlib import Path

import pytest
import yaml

import scibflow as sf

pytestmark = pytest.mark.conda
METHODS = [
    "seurat_cca",
    "seurat_rpca",
    "liger",
    {"method": "scgen", "parameters": {"max_epochs": 15}},
]


def test_each_mixes_batches_and_keeps_types(snakemake, repository, tmp_path):
    prefix = os.environ.get("SNAKEMAKE_CONDA_PREFIX", repository / ".snakemake" / "conda")
    options = {"methods": METHODS, "dimensions": 10, "scaling": ["unscaled", "scaled"]}
    result = snakemake("--sdm", "conda", "--conda-prefix", Path(prefix), **options)
    assert result.returncode == 0, result.stdout
    scores = sf.Results.read(tmp_path / "results").scores.query("scaling == 'unscaled'")
    scores = scores.pivot(index="method", columns="metric", values="value")
    baseline, scores = scores.loc["unintegrated"], scores.drop("unintegrated")
    assert len(scores) == len(METHODS)
    assert (scores["cilisi"] > baseline["cilisi"] + 0.1).all()
    assert (scores["label_purity"] > 0.6).all()
    assert "Nothing to be done" in snakemake(**options).stdout  # once built, no flag is needed


def test_an_environment_is_activated(snakemake, write_method, tmp_path):
    environment = {
        "channels": ["conda-forge"],
        "dependencies": ["python=3.11", "anndata=0.12.19"],
        "variables": {"SET_ON_ACTIVATION": "yes"},
    }
    (tmp_path / "own.yaml").write_text(yaml.safe_dump(environment))
    body = """
        import sys
        assert os.environ["SET_ON_ACTIVATION"] == "yes"
        assert sys.prefix == os.environ["CONDA_PREFIX"]
        adata.obsm["embedding"] = adata.X[:, :5].toarray()
        return adata
    """
    folder = write_method("own", body, environment={"conda": str(tmp_path / "own.yaml")})
    config = {"methods": "own", "method_dirs": folder}
    result = snakemake("--sdm", "conda", **config)
    assert result.returncode == 0, result.stdout
    result = snakemake(seeds=[0, 1], **config)  # the flag is needed only the first time
    assert (result.returncode, result.steps) == (0, ["integrate own", "score own"])
