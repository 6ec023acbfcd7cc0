"""A user's own rules, on top of the workflow. The Snakefile is the manual's."""

import re
import shutil
import tarfile

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import adjusted_rand_score

import scibflow as sf

EMBEDDINGS = "results/embeddings/my_study"


@pytest.fixture
def outer(call, repository, study, tmp_path):
    """Run the manual's Snakefile, with a config for the benchmark."""
    page = (repository / "docs" / "workflow.md").read_text()
    snakefile = "\n".join(re.findall(r"```snakemake\n(.*?)```", page, re.S))
    (tmp_path / "Snakefile").write_text(snakefile.replace("path/to/scibflow", str(repository)))

    def run(*arguments, **config):
        small = {"methods": "stacas", "features": "hvg", "scaling": "unscaled", "seeds": 0}
        benchmark = {"datasets": {"my_study": study}} | small | config
        (tmp_path / "my.yaml").write_text(yaml.safe_dump({"benchmark": benchmark}))
        options = ["--cores", "2", "--configfile", "my.yaml", "--keep-going"]
        return call("snakemake", *options, *arguments)

    return run


def test_a_rule_takes_an_embedding_the_scores_and_a_figure(outer, counts, tmp_path):
    result = outer("clusters.csv", "supplement.tar")
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("Report: results/report.html\n")
    clusters = pd.read_csv(tmp_path / "clusters.csv", index_col=0)["cluster"]
    assert adjusted_rand_score(clusters, counts.obs["cell_type"][clusters.index]) > 0.9
    with tarfile.open(tmp_path / "supplement.tar") as archive:
        scores, figure = (archive.extractfile(name).read() for name in archive.getnames())
    assert b"stacas\tembedding" in scores
    assert figure.startswith(b"%PDF")
    assert "Nothing to be done" in outer("clusters.csv", "supplement.tar", "scibflow_all").stdout

    # Another method changes the scores, and not this run.
    result = outer("clusters.csv", "supplement.tar", methods="stacas, harmony")
    assert "rule supplement" in result.stdout
    assert "rule cluster" not in result.stdout


def test_the_paths_follow_the_config_even_without_snakemakes_records(outer, tmp_path):
    embedding = f"{EMBEDDINGS}/stacas/hvg-unscaled-seed0.h5ad"
    silhouettes = []
    for size in 5, 9, 5:
        result = outer(embedding, "results/scores.tsv", dimensions=size)
        assert result.returncode == 0, result.stdout
        assert anndata.read_h5ad(tmp_path / embedding).obsm["embedding"].shape == (450, size)
        scores = sf.Results.read(tmp_path / "results").scores
        silhouettes.append(scores.query("metric == 'asw_label'")["value"].sum())
        shutil.rmtree(tmp_path / ".snakemake")
        (tmp_path / "results" / "report.html").unlink()
    assert silhouettes[0] == silhouettes[2] != silhouettes[1]


def test_another_seeds_crash_does_not_withhold_an_embedding(outer, write_method, tmp_path):
    body = """
        assert settings.seed != 0
        adata.obsm["embedding"] = settings.seed + np.random.random((adata.n_obs, 2))
        with open("calls", "a") as calls:
            calls.write("called")
        return adata
    """
    config = {"methods": "mine", "method_dirs": write_method("mine", body), "seeds": [0, 7]}
    embedding = f"{EMBEDDINGS}/mine/hvg-unscaled-seed7.h5ad"
    result = outer(embedding, "scibflow_all", **config)
    assert "Failed: mine on my_study: AssertionError" in result.stdout.splitlines()[-1]
    assert anndata.read_h5ad(tmp_path / embedding).obsm["embedding"].min().round() == 7
    assert (tmp_path / "calls").read_text() == "called"  # once, though two jobs wanted it


def test_a_run_that_is_forced_by_its_path_is_made_again_and_reported(outer, write_method, tmp_path):
    body = 'adata.obsm["embedding"] = np.random.default_rng().normal(size=(450, 5)); return adata'
    config = {"methods": "noise", "method_dirs": write_method("noise", body), "seeds": [0, 1]}
    embedding = f"{EMBEDDINGS}/noise/hvg-unscaled-seed1.h5ad"

    def state():
        assert outer(embedding, "scibflow_all", **config).returncode == 0
        scores = sf.Results.read(tmp_path / "results").scores.query("method == 'noise'")
        copied = anndata.read_h5ad(tmp_path / embedding).obsm["embedding"]
        return np.array([*scores.groupby("seed")["value"].sum(), copied.sum()])

    first = state()
    assert outer(embedding, "--force", **config).returncode == 0
    assert (state() != first).tolist() == [False, True, True]


def test_a_wrong_name_is_answered_with_the_nearest(outer):
    result = outer("--dry-run", f"{EMBEDDINGS}/stacs/hvg-unscaled-seed0.h5ad")
    assert "Did you mean 'my_study/stacas/hvg-unscaled-seed0'" in result.stdout
    any_seed = outer("--dry-run", f"{EMBEDDINGS}/stacas/hvg-unscaled-seed4.h5ad", seeds=[3, 4])
    assert any_seed.returncode == 0, any_seed.stdout


def test_a_changed_rule_and_the_users_own_files_and_failures(outer, tmp_path):
    with (tmp_path / "Snakefile").open("a") as snakefile:
        snakefile.write(
            "use rule report from scibflow as scibflow_report with:\n    threads: 1\n"
            "rule mine:\n    input: 'results/figures/summary_final.pdf', 'results/scores.tsv'\n"
            "    output: 'mine.pdf'\n    shell: 'cp {input[0]} {output}'\n"
            "rule fails:\n    shell: 'false'\n"
        )
    (tmp_path / "results" / "figures").mkdir(parents=True)
    (tmp_path / "results" / "figures" / "summary_final.pdf").write_text("mine")
    result = outer("mine.pdf")
    assert result.returncode == 0, result.stdout
    assert (tmp_path / "mine.pdf").read_text() == "mine"

    page = (tmp_path / "results" / "report.html").read_bytes()
    assert outer("fails", dimensions=5).returncode == 1
    assert (tmp_path / "results" / "report.html").read_bytes() == page
