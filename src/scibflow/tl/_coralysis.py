"""Coralysis on an AnnData."""

import warnings
from dataclasses import asdict

import numpy as np
from anndata import AnnData

from scibflow.errors import require
from scibflow.kernels.coralysis.integration import Settings, integrate
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.threads import use_threads
from scibflow.slots import Seed, batches_of, log_expression_of
from scibflow.tl._checks import require_counts, require_positive, require_shares


def coralysis(
    adata: AnnData,
    batch_key: str | None = None,
    *,
    n_comps: int = 50,
    n_clusters: int = 16,
    n_runs: int = 50,
    cost: float = 0.3,
    ridge: float = 1.0,
    sample_fraction: float = 0.3,
    neighbor_fraction: float = 0.3,
    max_retries: int = 5,
    max_epochs: int = 200,
    ari_cutoff: float = 0.3,
    free_k: bool = True,
    n_groups: int = 500,
    n_hvgs: int = 2000,
    n_pcs: int = 30,
    scale: bool = False,
    layer: str | None = None,
    key_added: str = "coralysis",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Integrate batches by multi-level divisive clustering (Sousa et al.).

    Parameters
    ----------
    adata
        Log-normalised cells x features. Every feature is used, so subset to HVGs first.
    batch_key
        The `obs` column of batches; None treats all cells as one.
    n_comps
        Size of the embedding.
    n_clusters, n_runs
        Clusters in the last round (a power of two), and independent runs.
    cost, ridge
        Weight of the loss (the paper's C) and of the ridge, against an L1 penalty of 1.
    sample_fraction, neighbor_fraction
        Share of the profiles in a round's first training sample, and in the later ones.
    max_retries, max_epochs
        Rejected epochs in a row, and accepted epochs, that end a round.
    ari_cutoff
        A round that ends at or below this score starts again.
    free_k
        Let empty clusters drop out.
    n_groups, n_hvgs, n_pcs
        Training profiles per batch, and the HVGs and PCs by which cells are grouped into them.
    scale
        Z-score each feature within each batch. The matrix stays sparse.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obsm["X_" + key_added]`
        The embedding.
    `uns[key_added]`
        `params`, and per run and round the `score`, the `attempts` and whether it `settled`.
    """
    require_counts(
        n_comps=n_comps, n_clusters=n_clusters, n_runs=n_runs, max_retries=max_retries,
        max_epochs=max_epochs, n_groups=n_groups, n_hvgs=n_hvgs, n_pcs=n_pcs,
    )  # fmt: skip
    fractions = {"sample_fraction": sample_fraction, "neighbor_fraction": neighbor_fraction}
    require_shares(ari_cutoff=ari_cutoff, **fractions)
    require_positive(cost=cost, **fractions)
    require(ridge >= 0, f"`ridge` must be at least 0, not {ridge!r}.")
    require(
        n_clusters > 1 and int(n_clusters).bit_count() == 1,
        f"`n_clusters` must be a power of two, such as 8 or 16, not {n_clusters!r}.",
    )
    settings = Settings(
        int(n_clusters), sample_fraction, neighbor_fraction, max_retries, max_epochs, ari_cutoff,
        free_k, n_runs, cost, ridge, n_groups, n_hvgs, n_pcs, n_comps, scale,
    )  # fmt: skip
    matrix = Matrix.of(log_expression_of(adata, layer))
    batches = np.zeros(adata.n_obs, np.int64)
    if batch_key is not None:
        batches = batches_of(adata.obs, batch_key, fewest=1).codes

    with use_threads(n_jobs):
        embedding, runs = integrate(matrix, batches, settings, np.random.default_rng(rng))

    record = {
        field: np.array([[getattr(round_, field) for round_ in rounds] for rounds in runs])
        for field in ("score", "attempts", "settled")
    }
    if unsettled := np.count_nonzero(~record["settled"]):
        warnings.warn(
            f"{unsettled} of {record['settled'].size} Coralysis rounds did not settle, and kept "
            f"their best attempt. The data may hold fewer than {n_clusters} separable states.",
            stacklevel=2,
        )
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = embedding
    params = asdict(settings) | {"batch_key": batch_key, "layer": layer}
    adata.uns[key_added] = {"params": params, **record}
    return adata if copy else None
