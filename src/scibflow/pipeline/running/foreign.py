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

from scibflow.pipeline.records import Settings
from scibflow.pipeline.running.logs import Failure
from scibflow.pipeline.settings.manifest import Method

ARRAYS = {"data": "<f4", "indices": "<i4", "indptr": "<i4"}


def run_elsewhere(
    method: Method,
    prefix: Path | None,
    place: Path,
    adata: AnnData,
    settings: Settings,
    /,
    **parameters: Any,
) -> AnnData:
    """`prefix` is its conda environment; without one, `Rscript` is looked for on the PATH."""
    script, folder = method.script, place / "exchange"
    shutil.rmtree(folder, ignore_errors=True)  # a killed attempt may have left one
    folder.mkdir(parents=True)
    try:
        job = {
            "settings": vars(settings),
            "parameters": parameters,
            "outputs": method.manifest.outputs,
        }
        _write_input(folder, adata, job)
        program = ["Rscript", "--vanilla"] if script.suffix == ".R" else ["python", "-I"]
        bridge = Path(__file__).with_name(f"bridge{script.suffix}")
        environment = dict(os.environ)
        if prefix:
            program[0] = str(prefix / "bin" / program[0])
            path = f"{prefix / 'bin'}{os.pathsep}{environment['PATH']}"
            environment |= {"PATH": path, "R_LIBS_USER": "NULL", "R_LIBS": ""}
        command = [*program, str(bridge), str(script), str(folder.absolute())]
        if status := subprocess.run(command, env=environment, check=False).returncode:
            error = folder / "error.txt"
            raise Failure(
                error.read_text() if error.exists() else f"{script.name} ended with {status}"
            )
        return _read_result(folder)
    finally:
        shutil.rmtree(folder)


def _write_input(folder: Path, adata: AnnData, job: dict[str, Any]) -> None:
    values = sparse.csr_array(adata.X)
    if values.nnz >= 2**31:
        raise Failure("the matrix has more values than R can index")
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

    def table(name: str, kind: str = "<f4") -> np.ndarray:
        return np.fromfile(folder / name, kind).reshape(result.n_obs, -1)

    if (folder / "embedding").exists():
        result.obsm["embedding"] = table("embedding")
    if (folder / "expression").exists():
        result.X = table("expression")
    if (folder / "graph").exists():
        rows, columns, weights = np.fromfile(folder / "graph", "<f8").reshape(3, -1)
        edges = weights, (rows.astype(int), columns.astype(int))
        result.obsp["connectivities"] = sparse.csr_matrix(edges, (result.n_obs,) * 2)
    return result
