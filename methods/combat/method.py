"""ComBat, from scanpy: corrects each gene's expression for its batch."""

import scanpy
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings) -> AnnData:
    scanpy.pp.combat(adata, "batch")
    return adata
