"""The workflow on a real one-node Slurm, which these tests start and stop."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

CLUSTER = Path(__file__).with_name("slurm_cluster.sh")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    if os.geteuid() or not all(map(shutil.which, ["slurmctld", "munged"])):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    status = subprocess.run([CLUSTER, "start"], check=False).returncode
    if status == 3:
        pytest.skip("this machine has a Slurm of its own")
    try:
        assert status == 0
        yield
    finally:
        subprocess.run([CLUSTER, "stop"], check=True)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def jobs(tmp_path):
    """Return the number, state, memory and rule of each job that was sent from a folder."""
    command = ["squeue", "--noheader", "--states=all", "--format=%i|%T|%m|%k|%Z"]
    rows = [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()]
    table = pd.DataFrame(rows, columns=["id", "state", "memory", "rule", "folder"])
    return table[table["folder"] == str(tmp_path)].astype({"id": int}).sort_values("id")


def test_the_demo(call, repository, tmp_path):
    shutil.copy(repository / "Snakefile", tmp_path)
    for folder in "workflow", "slurm", "profiles":
        shutil.copytree(repository / folder, tmp_path / folder)
    result = call("snakemake", "--profile", "slurm")
    assert result.returncode == 0, result.stdout

    runs = pd.read_table(tmp_path / "results" / "runs.tsv").query("status != 'not applicable'")
    assert set(runs["status"]) == {"ok"}
    assert {"coralysis", "scvi", "scanorama", "control_shuffled"} < set(runs["method"])
    assert set(runs["sweep"].dropna()) == {"label_noise", "imbalance"}
    assert set(jobs(tmp_path)["state"]) == {"COMPLETED"}
    assert len(jobs(tmp_path)) < runs["result"].nunique() / 2
    assert not re.search(r"^localrule (?!all)", result.stdout, re.M)
    assert (tmp_path / "results" / "report.html").exists()


def test_jobs_outlive_an_edited_config_memory_grows_and_a_cancelled_job_is_told(
    snakemake, write_method, repository, tmp_path
):
    embed = 'adata.obsm["embedding"] = adata.X[:, :5].toarray(); return adata'
    # Its retry, and the other jobs, start after the config has been spoilt.
    spoil = "open('my.yaml', 'w').write('seeds: [0, 1, 2, 3')"
    write_method("hungry", f"{spoil}; held = np.ones(140_000_000); time.sleep(4)\n{embed}")
    body = f"""
        if settings.seed == 1:
            os.system("scancel $SLURM_JOB_ID")
            time.sleep(600)
        {embed}
    """
    folder = write_method("cancelled", body)
    methods = [{"method": "hungry", "seeds": 0}, "cancelled"]
    options = [
        "--profile",
        repository / "slurm",
        "--retries",
        "1",
        "--slurm-init-seconds-before-status-checks",
        "2",
    ]
    started = time.time()
    result = snakemake(*options, methods=methods, method_dirs=folder, seeds=[0, 1, 2])
    assert result.returncode == 1, result.stdout
    assert "Failed: cancelled on study: the job was stopped" in result.stdout.splitlines()[-1]

    runs = pd.read_table(tmp_path / "results" / "runs.tsv").set_index("method")
    assert runs.loc["cancelled", "status"].tolist() == ["ok", "failed", "ok"]
    assert runs.loc["hungry", "status"] == "ok"
    sent = jobs(tmp_path)
    first, second = sent[sent["rule"].str.contains("hungry")].itertuples()
    assert first.state != second.state == "COMPLETED"
    assert int(second.memory[:-1]) == pytest.approx(2 * int(first.memory[:-1]), abs=1)
    kept = tmp_path / "results" / runs.loc["cancelled", "result"].iloc[0]
    assert (
        started
        < kept.stat().st_mtime
        < (tmp_path / runs.loc["cancelled", "log"].iloc[2]).stat().st_mtime
    )
