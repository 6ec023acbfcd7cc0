"""Whatever goes wrong, finished work stays, the rest is ranked, and the same command resumes."""

import os
import resource
import signal
import time

import pandas as pd
import pytest
from scipy import sparse

from scibflow.metrics import bio
from scibflow.pipeline.running import steps
from scibflow.pipeline.running.recording import StepFailure

EMBED = 'adata.obsm["embedding"] = adata.X[:, :5].toarray(); return adata'
FAULTS = {
    "raises": ("raise RuntimeError('out of luck')", "RuntimeError: out of luck"),
    "exits": ("os._exit(0)", "ended with status 0"),
    "segfaults": ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    "hangs": ("time.sleep(600)", "passed its `time_limit` of 0.15 minutes"),
    "outgrows": ("os.kill(os.getpid(), 9)", "killed, most likely for its memory"),
}


def runs(tmp_path):
    return pd.read_table(tmp_path / "results" / "runs.tsv").set_index(["method", "seed"])


def test_each_fault_costs_only_its_own_run_and_is_never_cached(snakemake, write_method, tmp_path):
    for name, (fault, _) in FAULTS.items():
        folder = write_method(
            name, f"if settings.seed == 0 and os.path.exists('bad'):\n    {fault}\n{EMBED}"
        )
    methods = [{"method": name, "time_limit": 0.15 if name == "hangs" else None} for name in FAULTS]
    config = {"methods": methods, "method_dirs": folder, "seeds": [0, 1]}
    (tmp_path / "bad").touch()

    result = snakemake(**config)
    assert result.returncode == 1
    assert "Traceback" not in result.stdout
    last_lines = result.stdout.splitlines()[-len(FAULTS) :]
    for line, (name, (_, cause)) in zip(last_lines, FAULTS.items(), strict=True):
        assert line.startswith(f"Failed: {name} on study: ")
        assert cause in line
        assert runs(tmp_path).loc[name, "status"].tolist() == ["failed", "ok"]
        assert (tmp_path / runs(tmp_path).loc[(name, 0), "log"]).exists()
    assert "out of luck" in (tmp_path / "results" / "report.html").read_text()

    (tmp_path / "bad").unlink()
    result = snakemake(**config)
    assert result.returncode == 0
    assert result.steps == sorted(
        f"{step} {name}" for step in ("integrate", "score") for name in FAULTS
    )
    assert set(runs(tmp_path)["status"]) == {"ok"}


def test_a_runs_status_does_not_depend_on_what_it_prints(snakemake, write_method, tmp_path):
    write_method("talks", f"print('Failed: not really\\nFatal Python error')\n{EMBED}")
    folder = write_method("boasts", "print('Finished.', flush=True); os.kill(os.getpid(), 9)")
    assert snakemake(methods="talks, boasts", method_dirs=folder).returncode == 1
    assert runs(tmp_path)["status"].droplevel("seed").dropna().to_dict() == {
        "unintegrated": "ok",
        "talks": "ok",
        "boasts": "failed",
    }


def test_a_failed_configs_tables_do_not_outlive_it(snakemake, write_method, tmp_path):
    folder = write_method("raises", "raise SystemExit(0)")
    assert snakemake(methods=[], method_dirs=folder).returncode == 0
    assert snakemake(methods="raises", method_dirs=folder).returncode == 1
    ranking = pd.read_table(tmp_path / "results" / "ranking.tsv").query("panel == 'scib'")
    assert ranking["status"].tolist() == ["ok", "failed"]
    assert snakemake(methods=[], method_dirs=folder).steps == []
    assert set(runs(tmp_path)["status"]) == {"ok"}


def test_a_workflow_killed_in_mid_write_resumes(snakemake, write_method, tmp_path):
    body = f"""
        if settings.seed == 1 and not os.path.exists("writing"):
            def write_a_part(self, path):
                path.write_bytes(b"half a file")
                open("writing", "w").close()
                time.sleep(600)
            type(adata).write_h5ad = write_a_part
        {EMBED}
    """
    config = {"methods": "slow", "method_dirs": write_method("slow", body), "seeds": [0, 1]}
    process = snakemake("--cores", "1", process={"wait": False}, **config)
    while not (tmp_path / "writing").exists():
        assert process.poll() is None
        time.sleep(0.1)
    assert "Another run is writing" in snakemake(**config).stdout
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()

    result = snakemake(**config)
    assert result.returncode == 0, result.stdout
    assert [step for step in result.steps if "slow" in step] == ["integrate slow", "score slow"]
    assert not list((tmp_path / "results").rglob("*partial*"))


def test_a_full_disk_loses_nothing(snakemake, write_method, tmp_path):
    """A limit on the size of files makes writes fail part way, as a full disk does."""
    config = {
        "methods": "wide",
        "method_dirs": write_method("wide", "return adata", outputs="expression"),
    }
    assert snakemake(**config).returncode == 0
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    result = snakemake(process=limit, seeds=[0, 1], **config)
    assert result.returncode == 1
    assert "Failed: wide on study" in result.stdout
    assert "File too large" in result.stdout.splitlines()[-1]
    result = snakemake(seeds=[0, 1], **config)
    assert (result.returncode, result.steps) == (0, ["integrate wide", "score wide"])


def test_a_metric_that_raises_is_shown_and_tried_again(plan_of, made, monkeypatch):
    plan = plan_of(methods=[])
    with monkeypatch.context() as broken:
        broken.setattr(bio, "ari", lambda case: 1 / 0)
        with pytest.raises(StepFailure, match="ari: ZeroDivisionError"):
            made(plan)
    statuses = made(plan, []).scores.set_index("metric")["status"]
    assert (statuses["ari"], statuses["nmi"]) == ("failed", "ok")
    (bundle,) = plan.bundles
    assert not bundle.is_finished()
    steps.score(plan.runs[0], plan.layout, 1)
    assert "failed" not in set(made(plan, []).scores["status"])


def test_a_dataset_that_cannot_be_prepared_is_reported_beside_the_others(
    snakemake, study, counts, lognorm, tmp_path
):
    counts.X = sparse.vstack([counts.X[:150], lognorm.X[150:]])
    counts.write_h5ad(tmp_path / "mixed.h5ad")
    result = snakemake(
        datasets={"mixed": study | {"file": "mixed.h5ad"}, "good": study}, methods="stacas"
    )
    assert result.returncode == 1
    assert "Join the batches again" in result.stdout.splitlines()[-1]
    page = (tmp_path / "results" / "report.html").read_text()
    assert "No winner" in page
    assert "Winner: STACAS" in page
