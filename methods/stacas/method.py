"""STACAS, without labels: corrects the batches along anchors between their cells."""

from typing import Any

from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings
from scibflow.tl import stacas


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    # The runner has already chosen the genes.
    stacas(adata, "batch", features="all", **settings.as_keywords(), **parameters)
    adata.obsm["embedding"] = adata.obsm["X_stacas"]
    return adata
