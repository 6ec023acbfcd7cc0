"""Calls a Python method inside its own environment, and so imports nothing of scibflow.

`foreign.py` starts it as `bridge.py SCRIPT FOLDER`. It reads the method's input from the folder,
and writes the result there, or the error.
"""

from __future__ import annotations  # the method's Python may be older than ours

import json
import random
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse


def main(script: Path, folder: Path) -> None:
    """Call the script's `integrate` on the input in the folder, and write its result there."""
    job = json.loads((folder / "job.json").read_bytes())
    adata = _read_input(folder, job)
    settings = SimpleNamespace(**job["settings"])

    sys.path.insert(0, str(script.parent))
    integrate = runpy.run_path(str(script))["integrate"]
    random.seed(settings.seed)
    np.random.seed(settings.seed)  # noqa: NPY002  (methods draw from the global state)
    result = integrate(adata, settings, **job["parameters"])
    _write_result(folder, result, job["outputs"])


def _read_input(folder: Path, job: dict[str, Any]) -> AnnData:
    """Build the AnnData from the three arrays of a CSR matrix, and the names in the job."""
    data = np.fromfile(folder / "data", "<f4")
    indices = np.fromfile(folder / "indices", "<i4")
    indptr = np.fromfile(folder / "indptr", "<i4")
    shape = len(job["cells"]), len(job["genes"])
    values = sparse.csr_matrix((data, indices, indptr), shape=shape)
    obs = pd.DataFrame(job["obs"], index=job["cells"])
    obs = obs.astype({key: "category" for key in ("batch", "label") if key in obs})
    return AnnData(values, obs=obs, var=pd.DataFrame(index=job["genes"]))


def _write_result(folder: Path, result: AnnData, outputs: list[str]) -> None:
    """Write the method's outputs as plain arrays, and the names of their cells and genes."""
    if "embedding" in result.obsm:
        np.asarray(result.obsm["embedding"], "<f4").tofile(folder / "embedding")
    if "expression" in outputs:
        result.to_df().to_numpy("<f4").tofile(folder / "expression")
    if "connectivities" in result.obsp:
        rows, columns, weights = sparse.find(result.obsp["connectivities"])
        np.array([rows, columns, weights], "<f8").tofile(folder / "graph")
    names = {"cells": list(result.obs_names), "genes": list(result.var_names)}
    (folder / "result.json").write_text(json.dumps(names))


if __name__ == "__main__":
    script_path, exchange_folder = map(Path, sys.argv[1:])
    try:
        main(script_path, exchange_folder)
    except Exception as error:
        (exchange_folder / "error.txt").write_text(f"{type(error).__name__}: {error}")
        raise
