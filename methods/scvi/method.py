"""scVI, and scANVI, which goes on from the weights that scVI's run leaves in `uns["state"]`."""

from itertools import count
from math import ceil
from typing import Any

import pandas as pd
import scvi
import torch
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings

UNKNOWN = "unknown"
USUAL_BATCH_SIZE, TRAINING_SHARE = 128, 0.9


def integrate(
    adata: AnnData,
    settings: MethodSettings,
    max_epochs: int | None,
    label_epochs: int = 0,
    n_samples_per_label: int | None = None,
    **architecture: Any,
) -> AnnData:
    scvi.settings.seed = settings.seed
    scvi.settings.num_threads = settings.threads
    scvi.model.SCVI.setup_anndata(adata, batch_key="batch")
    model = scvi.model.SCVI(adata, n_latent=settings.dimensions, **architecture)
    training = {"accelerator": "auto", "devices": 1, "enable_progress_bar": False}
    if state := adata.uns.pop("state", None):
        model.module.load_state_dict({name: torch.tensor(values) for name, values in state.items()})
        model.is_trained = True
        adata.obs["label"] = adata.obs["label"].astype(object).fillna(UNKNOWN)
        model = scvi.model.SCANVI.from_scvi_model(model, UNKNOWN, labels_key="label")
        size = _batch_size(adata.obs["label"] == UNKNOWN)
        model.train(label_epochs, n_samples_per_label, batch_size=size, **training)
    else:
        model.train(max_epochs, **training)
        weights = model.module.state_dict()
        adata.uns["state"] = {name: values.cpu().numpy() for name, values in weights.items()}
    adata.obsm["embedding"] = model.get_latent_representation()
    return adata


def _batch_size(unknown: pd.Series) -> int:
    """scANVI fails if its last minibatch holds one cell; scVI sees to that itself."""
    n_trained = sum(ceil(TRAINING_SHARE * size) for size in unknown.value_counts())
    return next(size for size in count(USUAL_BATCH_SIZE) if n_trained % size != 1)
