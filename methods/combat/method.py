import scanpy
from anndata import AnnData

from scibflow.pipeline.records import Settings


def integrate(adata: AnnData, settings: Settings) -> AnnData:
    scanpy.pp.combat(adata, "batch")
    return adata
