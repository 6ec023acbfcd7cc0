"""Calling a method in R, or in a Python that has no scibflow.

The two sides share a folder: `job.json`, and plain little-endian arrays, which any version of
either language reads. `bridge.R` and `bridge.py` are the other side.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.pipeline.plugin import MethodSettings
from scibflow.pipeline.running.recording import StepFailure
from scibflow.pipeline.settings.manifest import Method

ARRAYS = {"data": "<f4", "indices": "<i4", "indptr": "<i4"}


def run_elsewhere(
    method: Method, run_folder: Path, adata: AnnData, settings: MethodSettings, /, **parameters: Any
) -> AnnData:
    """Call the method's script in a process of its own, and return what it returns."""
    folder = run_folder / "exchange"
    folder.mkdir(parents=True)
    try:
        job = {
            "settings": vars(settings),
            "parameters": parameters,
            "outputs": method.manifest.outputs,
        }
        _write_input(folder, adata, job)
        _call_bridge(method, folder)
        return _read_result(folder)
    finally:
        shutil.rmtree(folder)


def _call_bridge(method: Method, folder: Path) -> None:
    """Snakemake has activated the method's conda environment, if it has one."""
    script = method.script
    program, option = ("Rscript", "--vanilla") if script.suffix == ".R" else ("python", "-I")
    variables = dict(os.environ)
    if method.conda_file:
        # Another Python or R may still come first on the PATH, and R would add the user's library.
        program = str(Path(variables["CONDA_PREFIX"], "bin", program))
        variables["R_LIBS_USER"] = "NULL"
    bridge = Path(__file__).with_name(f"bridge{script.suffix}")
    command = [program, option, str(bridge), str(script), str(folder.absolute())]
    if status := subprocess.run(command, env=variables, check=False).returncode:
        error = folder / "error.txt"
        raise StepFailure(
            error.read_text() if error.exists() else f"{script.name} ended with {status}"
        )


def _write_input(folder: Path, adata: AnnData, job: dict[str, Any]) -> None:
    values = sparse.csr_array(adata.X)
    if values.nnz >= 2**31:
        raise StepFailure("the matrix has more values than R can index")
    for name, kind in ARRAYS.items():
        getattr(values, name).astype(kind).tofile(folder / name)
    obs = adata.obs.astype(object).where(adata.obs.notna(), None)
    job = job | {
        "cells": adata.obs_names.tolist(),
        "genes": adata.var_names.tolist(),
        "obs": obs.to_dict("list"),
    }
    (folder / "job.json").write_text(json.dumps(job))


def _read_result(folder: Path) -> AnnData:
    names = json.loads((folder / "result.json").read_bytes())
    result = AnnData(obs=pd.DataFrame(index=names["cells"]), var=pd.DataFrame(index=names["genes"]))

    def row_per_cell(name: str) -> np.ndarray:
        return np.fromfile(folder / name, "<f4").reshape(result.n_obs, -1)

    if (folder / "embedding").exists():
        result.obsm["embedding"] = row_per_cell("embedding")
    if (folder / "expression").exists():
        result.X = row_per_cell("expression")
    if (folder / "graph").exists():
        rows, columns, weights = np.fromfile(folder / "graph", "<f8").reshape(3, -1)
        edges = weights, (rows.astype(int), columns.astype(int))
        result.obsp["connectivities"] = sparse.csr_matrix(edges, (result.n_obs, result.n_obs))
    return result
