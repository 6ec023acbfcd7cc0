"""The user's own embedding, `obsm[key]`, which the runner has put in `X`."""

from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings, key: str) -> AnnData:
    adata.obsm["embedding"] = adata.X
    return adata
