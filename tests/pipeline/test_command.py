"""The `scibflow` command."""

import anndata
import numpy as np
import pandas as pd
import pytest

KEYS = ["--batch-key", "batch", "--label-key", "cell_type"]


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_run_and_export(call, counts, tmp_path):
    counts = counts[np.random.default_rng(0).permutation(450)].copy()
    counts.X = counts.X.multiply(np.arange(450)[:, None] != 5).tocsr()
    counts.obs_names = ["twin", "twin", *counts.obs_names[2:]]
    counts.obsm["X_stacas"] = np.zeros((450, 2))
    counts.write_h5ad(tmp_path / "study.h5ad")
    result = call("scibflow", "run", "study.h5ad", *KEYS, "--methods", "stacas", "--cores", "2")
    assert result.returncode == 0, result.stdout

    told = call("scibflow", "export", "best.h5ad").stdout
    assert "Wrote STACAS" in told
    headline = told.splitlines()[-1].removesuffix(".")
    assert headline.startswith("Winner: STACAS")
    assert headline in result.stdout
    assert headline in (tmp_path / "results" / "report.html").read_text()
    assert "1 cells were not in the run" in told
    assert "exists" in call("scibflow", "export", "study.h5ad").stdout
    assert (
        "Did you mean 'stacas'" in call("scibflow", "export", "x.h5ad", "--method", "stacs").stdout
    )
    call("scibflow", "export", "named.h5ad", "--method", "stacas", "--scaling", "scaled")
    copy = anndata.read_h5ad(tmp_path / "named.h5ad")
    runs = pd.read_table(tmp_path / "results" / "runs.tsv").query(
        "scaling == 'scaled' and status == 'ok'"
    )
    stored = anndata.read_h5ad(tmp_path / "results" / runs["result"].item()).obsm["embedding"]
    np.testing.assert_array_equal(
        copy.obsm["X_stacas_scibflow"], np.insert(stored, 5, np.nan, axis=0)
    )
    assert copy.obs_names.equals(counts.obs_names)
    assert (copy.X != counts.X).nnz == 0
    assert not copy.obsm["X_stacas"].any()

    counts[::-1].write_h5ad(tmp_path / "study.h5ad")
    assert "have changed" in call("scibflow", "export", "late.h5ad").stdout
    assert not (tmp_path / "late.h5ad").exists()


def test_one_file_per_batch_is_run_and_exported_as_one(call, counts, tmp_path):
    counts[:200].write_h5ad(tmp_path / "a.h5ad")
    counts[200:].write_zarr(tmp_path / "b.zarr")
    result = call(
        "scibflow",
        "run",
        "a.h5ad",
        "b.zarr",
        "--label-key",
        "cell_type",
        "--methods",
        "unintegrated",
    )
    assert "2 batches" in result.stdout
    call("scibflow", "export", "both.h5ad")
    both = anndata.read_h5ad(tmp_path / "both.h5ad")
    assert both.obs_names.equals(counts.obs_names)
    assert np.isfinite(both.obsm["X_unintegrated"]).all()


def test_check_tells_what_was_found_and_runs_nothing(call, counts, tmp_path):
    counts.obs["state"] = counts.obs["batch"] == "batch_1"
    counts.obs["cell_type"] = ["lone"] * 30 + counts.obs["cell_type"][30:].tolist()
    counts.write_h5ad(tmp_path / "study.h5ad")
    told = call(
        "scibflow", "check", "study.h5ad", *KEYS, "--condition-key", "state", "--methods", "harmony"
    ).stdout
    for part in (
        "X holds counts",
        "lone (in batch_1)",
        "condition is confounded",
        "harmony 6",
        "7 runs",
    ):
        assert part in told
    assert ["lone", "30", "0", "0"] in [line.split() for line in told.splitlines()]
    assert not (tmp_path / "results" / "runs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets:\n  a: {}\n  a: {}\n", "'a' comes a second time on line 3"),
        ("datasets:\n\ta: {}\n", "line 2"),
        ("", "no `key: value` lines"),
        ("# café", "not UTF-8"),
    ],
)
def test_a_config_that_cannot_be_read_gets_one_line(call, tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text, "cp1252")
    (line,) = call("scibflow", "run", "--config", "my.yaml").stdout.splitlines()
    assert message in line


def test_init_writes_a_working_project_once(call, tmp_path):
    assert call("scibflow", "init", "project").returncode == 0
    result = call("scibflow", "run", "--config", "config.yaml", "-n", cwd=tmp_path / "project")
    assert "bundle=demo/coralysis" in result.stdout
    assert "exists" in call("scibflow", "init", "project").stdout
