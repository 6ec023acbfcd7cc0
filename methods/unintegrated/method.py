from anndata import AnnData

from scibflow.pipeline.runner import Settings


def integrate(adata: AnnData, settings: Settings) -> AnnData:
    return adata
