from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings) -> AnnData:
    return adata
