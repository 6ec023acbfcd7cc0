from typing import Any

import scvi
from anndata import AnnData

from scibflow.pipeline.runner import Settings


def integrate(adata: AnnData, settings: Settings, max_epochs: int | None, **model: Any) -> AnnData:
    scvi.settings.seed = settings.seed
    scvi.settings.num_threads = settings.threads
    scvi.model.SCVI.setup_anndata(adata, batch_key="batch")
    vae = scvi.model.SCVI(adata, n_latent=settings.dimensions, **model)
    vae.train(max_epochs=max_epochs, enable_progress_bar=False)
    adata.obsm["embedding"] = vae.get_latent_representation()
    return adata
