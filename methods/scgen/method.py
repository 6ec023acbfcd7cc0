"""scGen, from pertpy: an autoencoder that aligns each labelled type across the batches."""

from types import SimpleNamespace
from typing import Any

import scvi
from anndata import AnnData
from pertpy.tools import Scgen


def integrate(adata: AnnData, settings: SimpleNamespace, **training: Any) -> AnnData:
    scvi.settings.seed = settings.seed
    scvi.settings.num_threads = settings.threads
    adata.X = adata.X.toarray()
    # scGen needs every label, so the unlabelled cells are aligned as one type.
    adata.obs["label"] = adata.obs["label"].astype(object).fillna("unknown")
    Scgen.setup_anndata(adata, batch_key="batch", labels_key="label")
    model = Scgen(adata)
    model.train(early_stopping=True, accelerator="cpu", enable_progress_bar=False, **training)
    return model.batch_removal()
