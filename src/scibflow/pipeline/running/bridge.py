"""The far side of `foreign.py`. It runs in the method's environment, so it imports no scibflow."""

import json
import random
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse


def main(script: Path, folder: Path) -> None:
    job = json.loads((folder / "job.json").read_bytes())
    kinds = {"data": "<f4", "indices": "<i4", "indptr": "<i4"}
    arrays = tuple(np.fromfile(folder / name, kind) for name, kind in kinds.items())
    values = sparse.csr_matrix(arrays, (len(job["cells"]), len(job["genes"])))
    obs = pd.DataFrame(job["obs"], job["cells"])
    obs = obs.astype(dict.fromkeys(obs.columns.intersection(["batch", "label"]), "category"))
    settings = SimpleNamespace(**job["settings"])

    sys.path.insert(0, str(script.parent))
    integrate = runpy.run_path(str(script))["integrate"]
    random.seed(settings.seed)
    np.random.seed(settings.seed)  # noqa: NPY002  (methods draw from the global state)
    adata = AnnData(values, obs, pd.DataFrame(index=job["genes"]))
    result = integrate(adata, settings, **job["parameters"])

    if "embedding" in result.obsm:
        np.asarray(result.obsm["embedding"], "<f4").tofile(folder / "embedding")
    if "expression" in job["outputs"]:
        result.to_df().to_numpy("<f4").tofile(folder / "expression")
    if "connectivities" in result.obsp:
        np.array(sparse.find(result.obsp["connectivities"]), "<f8").tofile(folder / "graph")
    names = {"cells": list(result.obs_names), "genes": list(result.var_names)}
    (folder / "result.json").write_text(json.dumps(names))


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except Exception as error:
        Path(sys.argv[2], "error.txt").write_text(f"{type(error).__name__}: {error}")
        raise
