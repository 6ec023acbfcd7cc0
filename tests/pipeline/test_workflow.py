"""The workflow, run as users run it."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import scibflow as sf


def table(folder, name):
    return pd.read_table(folder / f"{name}.tsv")


def test_only_what_changed_is_run_again(snakemake, tmp_path, study):
    data, results = Path(study["file"]).read_bytes(), tmp_path / "results"
    first = snakemake(methods="stacas")
    assert first.returncode == 0, first.stdout
    assert first.stdout.splitlines()[-1] == "Report: results/report.html"
    ranking = table(results, "ranking").query("panel == 'scib'").set_index("method")
    assert ranking.loc["stacas", "batch"] > ranking.loc["unintegrated", "batch"]
    assert {"summary_study.png", "umaps_study.pdf"} < {
        p.name for p in (results / "figures").iterdir()
    }

    assert "Nothing to be done" in snakemake(methods="stacas").stdout
    assert snakemake(methods="stacas, harmony").steps == ["integrate harmony", "score harmony"]
    assert snakemake(methods="stacas, harmony", batch_weight=1).steps == []
    ranking = table(results, "ranking")
    assert ranking["overall"].tolist() == pytest.approx(ranking["batch"].tolist())

    shutil.rmtree(results / "runs" / "study" / "stacas")
    again = snakemake(methods="stacas, harmony", seeds=[0, 1])
    assert again.steps == ["integrate harmony", "integrate stacas", "score harmony", "score stacas"]
    assert Path(study["file"]).read_bytes() == data


def test_graphs_own_panels_and_scores_by_label(snakemake, write_method, tmp_path):
    body = """
        from sklearn.neighbors import kneighbors_graph
        adata.obsp["connectivities"] = kneighbors_graph(adata.X, 15)
        return adata[::-1]
    """
    folder, results = write_method("knn", body, outputs="graph"), tmp_path / "results"
    own = {"panels": {"mine": ["norm_ilisi", "nmi"]}, "metrics": {"extra": "cilisi_means"}}
    result = snakemake(methods="knn, stacas", method_dirs=folder, panel="mine", **own)
    assert result.returncode == 0, result.stdout
    sizes = table(results, "ranking").groupby("panel").size().to_dict()
    assert sizes == {"scib": 2, "cilisi": 2, "robust": 2, "mine": 2, "scib_graph": 3}
    assert "knn" in set(table(results, "umaps")["method"])
    scores = table(results, "scores").set_index(["method", "metric"])
    assert scores.loc[("knn", "graph_connectivity"), "value"] > 0.9
    assert scores.loc[("knn", "asw_label"), "reason"] == "the output is a graph"
    by_label = table(results, "scores_by_label").query("method == 'stacas' and metric == 'cilisi'")
    assert by_label["value"].mean() == pytest.approx(
        scores.loc[("stacas", "cilisi_means"), "value"]
    )

    figures = results / "figures"
    assert (figures / "graph_summary_study.png").exists()
    (figures / "mine.png").touch()
    snakemake(methods="stacas", **own)
    assert not (figures / "graph_summary_study.png").exists()
    assert (figures / "mine.png").exists()


def test_the_scib_engine_rescores_without_rerunning(snakemake, tmp_path):
    pytest.importorskip("scib")
    snakemake(methods=[])
    ours = table(tmp_path / "results", "scores").set_index("metric")["value"]
    assert snakemake(methods=[], metrics={"engine": "scib"}).steps == ["score unintegrated"]
    theirs = table(tmp_path / "results", "scores").set_index("metric")["value"]
    assert 0 < abs(ours - theirs)[["asw_label", "asw_batch", "pcr_batch"]].max() < 0.002


def test_bad_input_stops_before_any_job(snakemake, study):
    result = snakemake(datasets={"study": study | {"batch_key": "donor"}}, methods="harmoni")
    assert result.returncode == 1
    assert len(result.stdout.strip().splitlines()) <= 2  # Snakemake names its profile first
    assert "Did you mean 'harmony'" in result.stdout
    assert "no obs column 'donor'" in result.stdout


def test_awkward_names_stay_text(snakemake, study, tmp_path):
    name = "=1+1 a/b.c 'é' $x$ <b>"
    file = Path(study["file"]).rename(tmp_path / "my $(data) {1} [2] 'é'.h5ad")
    datasets = {name: study | {"file": file.name}, "plain": study | {"file": str(file)}}
    methods = [{"method": "stacas", "name": '@"mine"'}]
    result = snakemake(datasets=datasets, methods=methods, outdir="my $HOME's results")
    assert result.returncode == 0, result.stdout
    across = table(tmp_path / "my $HOME's results", "ranking_across")
    assert set(across["dataset"]) == {f"'{name}", "plain"}
    assert set(across["method"]) == {'\'@"mine"', "unintegrated"}
    assert sf.Results.read(tmp_path / "my $HOME's results").datasets == [name, "plain"]


def test_a_method_gets_no_more_threads_than_its_job(snakemake, write_method):
    body = """
        import numba, threadpoolctl
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        assert {settings.threads, numba.get_num_threads(), *pools} == {1}
        return adata
    """
    folder = write_method("counts_threads", body, outputs="expression")
    result = snakemake("--until", "integrate", methods="counts_threads", method_dirs=folder)
    assert (result.returncode, len(result.steps)) == (0, 4)


def test_only_jobs_that_can_use_a_gpu_ask_for_one(snakemake, repository, tmp_path):
    profile = (repository / "slurm" / "config.yaml").read_text()
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm" / "config.yaml").write_text(
        re.sub(r"^# (?=[ds ])", "", profile, flags=re.M)
    )
    result = snakemake("--profile", "slurm", "--dry-run", methods="stacas, scvi")
    jobs = dict(re.findall(r"^rule (\w+):.*?resources: (.*?)$", result.stdout, re.M | re.S))
    jobs.pop("all")
    assert jobs.keys() == {
        "prepare",
        "summarize_unintegrated",
        "integrate",
        "integrate_on_gpu",
        "report",
    }
    assert all(
        re.search("mem_mb=.*runtime=", needs) and "my_account" in needs for needs in jobs.values()
    )
    assert [rule for rule, needs in jobs.items() if "gpu" in needs] == ["integrate_on_gpu"]


def test_snakemakes_linter_misses_only_conda_environments(snakemake, tmp_path):
    """Most rules run where scibflow is installed, so they have no environment of their own."""
    findings = re.findall(r"^ +\* (.*)", snakemake("--lint", methods=[]).stdout, re.M)
    assert set(findings) == {"Specify a conda environment or container for each rule.:"}
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(("preset", "n_datasets"), [("stacas_study", 4), ("coralysis_study", 5)])
def test_a_preset_dry_runs_without_the_network(
    call, repository, preset, n_datasets, tmp_path, monkeypatch
):
    monkeypatch.setenv("SCIBFLOW_CACHE", str(tmp_path / "cache"))
    config = repository / "config" / f"{preset}.yaml"
    result = call("scibflow", "run", "--config", config, "--dry-run")
    assert result.returncode == 0, result.stdout
    assert result.stdout.count("will be downloaded") == n_datasets
    assert "needs `--sdm conda`" in result.stdout
    assert "bundle=lung/seurat_rpca" in result.stdout
    assert not (tmp_path / "cache").exists()


def test_the_manuals_own_method_runs_from_outside_the_repository(snakemake, repository, tmp_path):
    page = (repository / "docs" / "methods.md").read_text()
    for name, text in re.findall(r"```\w+\n# (my_methods\S+)\n(.*?)```", page, re.S):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = snakemake(methods="centre", method_dirs="my_methods")
    assert "Winner: Centred PCs" in result.stdout


def test_local_jobs_wait_for_memory(snakemake, write_method):
    body = """
        open("busy", "x").close()
        time.sleep(2)
        os.remove("busy")
        return adata
    """
    for name in "one", "two":
        folder = write_method(name, body, outputs="expression", resources={"base_mb": 10**8})
    result = snakemake("--until", "integrate", methods="one, two", method_dirs=folder)
    assert result.returncode == 0, result.stdout
