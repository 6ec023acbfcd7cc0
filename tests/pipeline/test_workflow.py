"""The workflow and the command, run as users run them."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

SMALL = {"features": "hvg", "scaling": "unscaled", "seeds": 0}


def call(*arguments, cwd):
    program = Path(sys.executable).with_name(arguments[0])
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([program, *arguments[1:]], cwd=cwd, check=False, **options)


@pytest.fixture
def snakemake(tmp_path, repository, study):
    def run(*options, **config):
        text = yaml.safe_dump({"datasets": {"study": study}, **SMALL, **config}, allow_unicode=True)
        # As Windows saves it.
        (tmp_path / "my.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
        arguments = ["-s", repository / "Snakefile", "--configfile", "my.yaml", "--cores", "2"]
        result = call("snakemake", *arguments, *options, cwd=tmp_path)
        result.rules = sorted(
            re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)", result.stdout, re.M)
        )
        return result

    return run


def read(folder, name):
    return pd.read_table(folder / f"{name}.tsv")


def test_only_what_changed_is_run_again(snakemake, tmp_path, study):
    data = Path(study["file"]).read_bytes()
    assert snakemake(methods="stacas").returncode == 0
    ranking = read(tmp_path / "results", "ranking").query("panel == 'scib'").set_index("method")
    assert set(ranking["dataset"]) == {"study"}
    assert ranking.loc["stacas", "batch"] > ranking.loc["unintegrated", "batch"]
    figures = {path.name for path in (tmp_path / "results" / "figures").iterdir()}
    assert figures == {
        f"{k}_study.{e}" for k in ("summary", "batch_vs_bio") for e in ("png", "pdf")
    }

    assert "Nothing to be done" in snakemake(methods="stacas").stdout
    added = snakemake(methods="stacas, harmony")
    assert added.rules == ["all", "integrate", "score", "summarise"]
    for weight in 1, 0.4:
        assert snakemake(methods="stacas, harmony", batch_weight=weight).rules == [
            "all",
            "summarise",
        ]
        ranking = read(tmp_path / "results", "ranking")
        overall = weight * ranking["batch"] + (1 - weight) * ranking["bio"]
        assert ranking["overall"].tolist() == pytest.approx(overall.tolist())
    assert Path(study["file"]).read_bytes() == data


def test_crashes_are_shown_retried_and_never_cached(snakemake, write_method, tmp_path):
    write_method("raises", "raise RuntimeError('out of luck')")
    folder = write_method("segfaults", "import ctypes; ctypes.string_at(0)")
    assert snakemake(methods="stacas", method_dirs=folder).returncode == 0
    for _ in range(2):
        result = snakemake(methods="raises, segfaults, stacas", method_dirs=folder)
        assert result.returncode == 1
        assert result.rules == []
        assert "Traceback" not in result.stdout
        assert "Failed: raises on study: RuntimeError: out of luck" in result.stdout
    runs = read(tmp_path / "results", "runs").set_index("method")
    assert "Segmentation fault" in runs.loc["segfaults", "reason"]
    ranking = read(tmp_path / "results", "ranking").query("panel == 'scib'")
    assert ranking["status"].tolist() == ["ok", "ok", "failed", "failed"]

    # Going back to the first config must not leave the failed one's tables in place.
    assert snakemake(methods="stacas", method_dirs=folder).rules == ["all", "summarise"]
    assert set(read(tmp_path / "results", "runs")["status"]) == {"ok"}


def test_a_first_crash_does_not_stop_the_others(snakemake, write_method, tmp_path):
    folder = write_method("raises", "raise SystemExit(0)")
    assert snakemake(methods="raises, stacas", method_dirs=folder, seeds=[0, 1, 2]).returncode == 1
    statuses = read(tmp_path / "results", "runs").groupby("method")["status"].agg(set).to_dict()
    assert statuses == {"raises": {"failed"}, "stacas": {"ok"}, "unintegrated": {"ok"}}


def test_graphs_own_panels_and_scores_by_label(snakemake, write_method, tmp_path):
    body = """
        from sklearn.neighbors import kneighbors_graph
        adata.obsp["connectivities"] = kneighbors_graph(adata.X, 15)
        return adata[::-1]
    """
    folder = write_method("knn", body, outputs="graph")
    own = {"panels": {"mine": ["norm_ilisi", "nmi"]}, "metrics": {"extra": "cilisi_means"}}
    assert snakemake(methods="knn, stacas", method_dirs=folder, panel="mine", **own).returncode == 0
    results = tmp_path / "results"
    sizes = read(results, "ranking").groupby("panel").size().to_dict()
    assert sizes == {"scib": 2, "cilisi": 2, "robust": 2, "mine": 2, "scib_graph": 3}
    assert (results / "figures" / "graph_summary_study.png").exists()
    scores = read(results, "scores").set_index(["method", "metric"])
    assert scores.loc[("knn", "graph_connectivity"), "value"] > 0.9
    assert scores.loc[("knn", "asw_label"), "reason"] == "the output is a graph"
    by_label = read(results, "scores_by_label").query("method == 'stacas' and metric == 'cilisi'")
    assert by_label["value"].mean() == pytest.approx(
        scores.loc[("stacas", "cilisi_means"), "value"]
    )


def test_the_scib_engine_rescores_without_rerunning(snakemake, tmp_path):
    pytest.importorskip("scib")
    snakemake(methods=[])
    ours = read(tmp_path / "results", "scores").set_index("metric")["value"]
    assert snakemake(methods=[], metrics={"engine": "scib"}).rules == ["all", "score", "summarise"]
    theirs = read(tmp_path / "results", "scores").set_index("metric")["value"]
    assert 0 < abs(ours - theirs)[["asw_label", "asw_batch", "pcr_batch"]].max() < 0.002


def test_bad_input_stops_before_any_job(snakemake, study):
    result = snakemake(datasets={"study": study | {"batch_key": "donor"}}, methods="harmoni")
    assert result.returncode == 1
    assert len(result.stdout.strip().splitlines()) <= 2  # Snakemake names its profile first
    assert "Did you mean 'harmony'" in result.stdout
    assert "no obs column 'donor'" in result.stdout


def test_awkward_names_stay_text(snakemake, study, tmp_path):
    name = "=1+1 a/b.c 'é' $x$ <b>"
    file = Path(study["file"]).rename(tmp_path / "my $(data) {1} 'é'.h5ad")
    datasets = {name: study | {"file": file.name}, "plain": study | {"file": str(file)}}
    methods = [{"method": "stacas", "name": '@"mine"'}]
    result = snakemake(datasets=datasets, methods=methods, outdir="my $HOME's results")
    assert result.returncode == 0, result.stdout
    across = read(tmp_path / "my $HOME's results", "ranking_across")
    assert set(across["dataset"]) == {f"'{name}", "plain"}
    assert set(across["method"]) == {'\'@"mine"', "unintegrated"}


def test_the_demo_plans_all_seven_methods(repository, tmp_path):
    result = call("snakemake", "-s", repository / "Snakefile", "--dry-run", cwd=tmp_path)
    planned = set(re.findall(r"wildcards: run=demo/(\w+)/", result.stdout))
    assert planned == {path.name for path in (repository / "methods").iterdir()}
    assert len(planned) == 7


def test_the_slurm_profile_gives_every_job_its_resources(snakemake, repository):
    result = snakemake("--profile", repository / "slurm", "--dry-run", methods="stacas")
    assert result.returncode == 0, result.stdout
    jobs = re.findall(r"^rule (\w+):.*?resources: (.*?)$", result.stdout, re.M | re.S)
    asked = {rule for rule, needs in jobs if "mem_mb=" in needs and "runtime=" in needs}
    assert asked >= {"prepare", "integrate", "before", "score"}


def test_the_command_runs_a_file(study, tmp_path):
    keys = ["--batch-key", "batch", "--label-key", "cell_type"]
    options = ["--methods", "stacas", "--outdir", "mine", "--cores", "2"]
    result = call("scibflow", "run", "study.h5ad", *keys, *options, cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    assert set(read(tmp_path / "mine", "scores")["method"]) == {"unintegrated", "stacas"}


def test_init_writes_a_working_project_once(tmp_path):
    assert call("scibflow", "init", "project", cwd=tmp_path).returncode == 0
    result = call("scibflow", "run", "--config", "config.yaml", "-n", cwd=tmp_path / "project")
    assert "run=demo/coralysis" in result.stdout
    assert "exists" in call("scibflow", "init", "project", cwd=tmp_path).stdout
