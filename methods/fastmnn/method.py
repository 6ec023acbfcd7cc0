"""fastMNN, from scranpy: corrects the PCs by mutual nearest neighbours between batches."""

from typing import Any

import scranpy
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    common = {"block": adata.obs["batch"].cat.codes.tolist(), "num_threads": settings.threads}
    values = adata.X.astype(float).T  # scranpy refuses sparse float32
    pcs = scranpy.run_pca(values, settings.dimensions, components_from_residuals=False, **common)
    corrected = scranpy.correct_mnn(pcs["components"], **common, **parameters)
    adata.obsm["embedding"] = corrected["corrected"].T
    return adata
