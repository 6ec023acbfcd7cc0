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
# scvi-tools' defaults: the cells in a minibatch, and the share that it trains on.
USUAL_BATCH_SIZE = 128
TRAINING_SHARE = 0.9


def integrate(
    adata: AnnData,
    settings: MethodSettings,
    max_epochs: int | None,
    label_epochs: int = 0,
    n_samples_per_label: int | None = None,
    **architecture: Any,
) -> AnnData:
    """Train scVI; or, given scVI's weights in `uns["state"]`, go on to train scANVI."""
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
        batch_size = _batch_size(adata.obs["label"] == UNKNOWN)
        model.train(
            max_epochs=label_epochs,
            n_samples_per_label=n_samples_per_label,
            batch_size=batch_size,
            **training,
        )
    else:
        model.train(max_epochs=max_epochs, **training)
        weights = model.module.state_dict()
        adata.uns["state"] = {name: values.cpu().numpy() for name, values in weights.items()}
    adata.obsm["embedding"] = model.get_latent_representation()
    return adata


def _batch_size(is_unlabelled: pd.Series) -> int:
    """Return a minibatch size that does not leave one cell for the last, on which scANVI fails."""
    # The labelled cells and the unlabelled ones each give their own share to training.
    n_trained = sum(ceil(TRAINING_SHARE * n_cells) for n_cells in is_unlabelled.value_counts())
    return next(size for size in count(USUAL_BATCH_SIZE) if n_trained % size != 1)
