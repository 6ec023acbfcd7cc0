"""Scanorama: gives both an embedding and corrected expression."""

import sys
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.pipeline.plugin import MethodSettings

# Annoy has no wheels. Without a compiler, Scanorama's own exact search serves, which is slower.
APPROXIMATE = find_spec("annoy") is not None
if not APPROXIMATE:
    sys.modules["annoy"] = SimpleNamespace(AnnoyIndex=None)  # type: ignore[assignment]

import scanorama  # noqa: E402


def integrate(adata: AnnData, settings: MethodSettings, knn: int, **parameters: Any) -> AnnData:
    batches = list(adata.obs.groupby("batch", observed=True).indices.values())
    embeddings, corrected, genes = scanorama.correct(
        [adata.X[cells] for cells in batches],
        [adata.var_names.tolist()] * len(batches),
        return_dimred=True,
        dimred=settings.dimensions,
        knn=min(knn, *map(len, batches)),  # it fails on a batch of fewer cells
        approx=APPROXIMATE,
        seed=settings.seed,
        **parameters,
    )
    # Cells come back grouped by batch, and genes sorted by name.
    return AnnData(
        sparse.vstack(corrected),
        obs=adata.obs.iloc[np.concatenate(batches)],
        var=pd.DataFrame(index=genes),
        obsm={"embedding": np.vstack(embeddings)},
    )
