from typing import Any

import numpy as np
import pandas as pd
import scanorama
from anndata import AnnData
from scipy import sparse

from scibflow.pipeline.runner import Settings


def integrate(adata: AnnData, settings: Settings, knn: int, **parameters: Any) -> AnnData:
    batches = list(adata.obs.groupby("batch", observed=True).indices.values())
    embeddings, corrected, genes = scanorama.correct(
        [adata.X[cells] for cells in batches],
        [adata.var_names.tolist()] * len(batches),
        return_dimred=True,
        dimred=settings.dimensions,
        knn=min(knn, *map(len, batches)),  # it fails on a batch of fewer cells
        seed=settings.seed,
        **parameters,
    )
    # Cells come back grouped by batch, and genes sorted by name.
    obs, var = adata.obs.iloc[np.concatenate(batches)], pd.DataFrame(index=genes)
    return AnnData(sparse.vstack(corrected), obs, var, obsm={"embedding": np.vstack(embeddings)})
