"""Coralysis: integration by divisive clustering, and the labelling of a query from a reference."""

from typing import Any

from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings
from scibflow.tl import CoralysisReference, coralysis


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    coralysis(adata, "batch", **settings.as_keywords(), **parameters)
    adata.obsm["embedding"] = adata.obsm["X_coralysis"]
    return adata


def map_query(
    reference: AnnData, query: AnnData, settings: MethodSettings, **parameters: Any
) -> AnnData:
    """Train on the labelled reference, and give each query cell a label and a confidence."""
    batch_key = "batch" if reference.obs["batch"].nunique() > 1 else None
    coralysis(reference, batch_key, **settings.as_keywords(), **parameters)
    atlas = CoralysisReference.from_adata(reference, "label", n_jobs=settings.threads)
    atlas.map(query, batch_key="batch", n_jobs=settings.threads)
    query.obs[["label", "confidence"]] = query.obs[["coralysis_label", "coralysis_confidence"]]
    return query
