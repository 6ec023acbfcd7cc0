"""Coralysis on an AnnData."""

import warnings
from dataclasses import asdict
from typing import Literal

import numpy as np
from anndata import AnnData

from scibflow.coralysis.fit import CoralysisFit
from scibflow.coralysis.kernels.embedding import Models, embed
from scibflow.coralysis.kernels.training import CoralysisParameters, train
from scibflow.core.checks import require_counts, require_positive, require_shares
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.slots import Seed, batch_codes, log_expression_of


def coralysis(
    adata: AnnData,
    batch_key: str | None = None,
    *,
    n_comps: int = 50,
    n_clusters: int = 16,
    n_runs: int = 50,
    penalty: Literal["l1", "l2"] = "l1",
    cost: float = 0.3,
    ridge: float = 1.0,
    sample_fraction: float = 0.3,
    neighbor_fraction: float = 0.3,
    n_neighbors: int | None = None,
    max_retries: int = 5,
    max_epochs: int = 200,
    ari_cutoff: float = 0.3,
    free_k: bool = True,
    split: Literal["median", "random"] = "median",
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
    penalty
        "l1" gives sparse models; "l2" is slower, and uses every feature.
    cost, ridge
        Weight of the loss (the paper's C), and of the ridge that is added to the L1 penalty.
    sample_fraction, neighbor_fraction
        Share of the profiles in a round's first training sample, and in the later ones.
    n_neighbors
        A fixed number of profiles per pair of batches, in place of `neighbor_fraction`.
    max_retries, max_epochs
        Rejected epochs in a row, and accepted epochs, that end a round.
    ari_cutoff
        A round that ends at or below this score starts again.
    free_k
        Let empty clusters drop out.
    split
        Between rounds, halve each cluster in each batch at its median probability, or at random.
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
        `params`; `rounds`, a table of every run's rounds; and the models, which the other
        `coralysis_` functions read.
    """
    require_counts(
        n_comps=n_comps, n_clusters=n_clusters, n_runs=n_runs, max_retries=max_retries,
        max_epochs=max_epochs, n_groups=n_groups, n_hvgs=n_hvgs, n_pcs=n_pcs,
        n_neighbors=1 if n_neighbors is None else n_neighbors,
    )  # fmt: skip
    fractions = {"sample_fraction": sample_fraction, "neighbor_fraction": neighbor_fraction}
    require_shares(ari_cutoff=ari_cutoff, **fractions)
    require_positive(cost=cost, **fractions)
    require(ridge >= 0, f"`ridge` must be at least 0, not {ridge!r}.")
    require(
        n_clusters > 1 and int(n_clusters).bit_count() == 1,
        f"`n_clusters` must be a power of two, such as 8 or 16, not {n_clusters!r}.",
    )
    require_choice("penalty", penalty, ["l1", "l2"])
    require_choice("split", split, ["median", "random"])
    settings = CoralysisParameters(
        int(n_clusters), sample_fraction, neighbor_fraction, n_neighbors, max_retries, max_epochs,
        ari_cutoff, free_k, split, n_runs, penalty, cost, ridge, n_groups, n_hvgs, n_pcs, scale,
    )  # fmt: skip
    matrix = Matrix.of(log_expression_of(adata, layer))
    batches = batch_codes(adata.obs, batch_key)

    with use_threads(n_jobs):
        runs = train(matrix, batches, settings, np.random.default_rng(rng))
        last = Models.of([rounds[-1].weights for rounds in runs])
        embedding, rotation = embed(matrix.scaled(batches) if scale else matrix, last, n_comps)

    params = asdict(settings) | {"n_comps": n_comps, "batch_key": batch_key, "layer": layer}
    params["negative_input"] = bool(matrix.values.data.min() < 0)
    fit = CoralysisFit.of(runs, rotation, adata.var_names, params)
    if unsettled := np.count_nonzero(~fit.rounds["settled"]):
        warnings.warn(
            f"{unsettled} of {len(fit.rounds)} Coralysis rounds did not settle, and kept their "
            f"best attempt. The data may hold fewer than {n_clusters} separable states.",
            stacklevel=2,
        )
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = embedding
    adata.uns[key_added] = fit.as_slot()
    return adata if copy else None
