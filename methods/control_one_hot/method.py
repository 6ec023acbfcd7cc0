"""A control that puts the cells of each type at one point, with a little jitter."""

import numpy as np
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings, jitter: float) -> AnnData:
    labels = adata.obs["label"].cat.codes.to_numpy()
    is_labelled = labels >= 0
    width = max(settings.dimensions, labels.max() + 1)  # each type needs an axis of its own
    embedding = np.random.default_rng(settings.seed).normal(0, jitter, (adata.n_obs, width))
    embedding[is_labelled, labels[is_labelled]] += 1
    adata.obsm["embedding"] = embedding
    return adata
