"""The baseline: the expression as it is, with no correction."""

from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings) -> AnnData:
    return adata
