from anndata import AnnData

from scibflow.pipeline.records import Settings


def integrate(adata: AnnData, settings: Settings) -> AnnData:
    return adata
