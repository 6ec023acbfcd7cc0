from anndata import AnnData

from scibflow.pipeline.records import Settings


def integrate(adata: AnnData, settings: Settings, key: str) -> AnnData:
    adata.obsm["embedding"] = adata.X
    return adata
