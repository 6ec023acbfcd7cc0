"""`sf.tl.coralysis`: checking the settings, training on an AnnData, and storing the result."""

import warnings
from dataclasses import asdict
from typing import Literal

import numpy as np
from anndata import AnnData

from scibflow.coralysis.fit import CoralysisFit
from scibflow.coralysis.kernels.embedding import embed
from scibflow.coralysis.kernels.prediction import ClassifierStack
from scibflow.coralysis.kernels.training import CoralysisParameters, train
from scibflow.core.checks import require_counts, require_positive, require_shares
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import use_threads
from scibflow.core.negative_values import has_negative_values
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

    Each run clusters the data top-down, in rounds of 2, 4, 8... clusters, by training a logistic
    classifier on its own predictions. It trains on profiles, the means of small groups of cells.
    The embedding is a PCA of the cells' cluster probabilities in the last round of all runs.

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
        A round starts again if it ends with an adjusted Rand index, between its clustering and
        its classifier's predictions, at or below this.
    free_k
        Let empty clusters drop out.
    split
        Between rounds, halve each cluster in each batch at its median probability, or at random.
    n_groups, n_hvgs, n_pcs
        Training profiles per batch, and the HVGs and PCs by which cells are grouped into them.
    scale
        Z-score each feature within each batch. The matrix stays sparse.
    layer
        The layer of log-normalised values, in place of `X`.
    key_added
        The name under which the results are stored.
    rng
        A seed or a generator. A seed gives the same result on any number of threads.
    n_jobs
        Threads; all cores by default.
    copy
        Return a changed copy, and leave `adata` as it is.

    Returns
    -------
    A copy if `copy`, otherwise None. Sets:

    `obsm["X_" + key_added]`
        The embedding.
    `uns[key_added]`
        `params`; `rounds`, a table of every run's rounds; and the classifiers, which the other
        `coralysis_` functions read.
    """
    require_counts(
        n_comps=n_comps,
        n_clusters=n_clusters,
        n_runs=n_runs,
        max_retries=max_retries,
        max_epochs=max_epochs,
        n_groups=n_groups,
        n_hvgs=n_hvgs,
        n_pcs=n_pcs,
    )
    if n_neighbors is not None:
        require_counts(n_neighbors=n_neighbors)
    require_shares(
        ari_cutoff=ari_cutoff, sample_fraction=sample_fraction, neighbor_fraction=neighbor_fraction
    )
    require_positive(
        cost=cost, sample_fraction=sample_fraction, neighbor_fraction=neighbor_fraction
    )
    require(ridge >= 0, f"`ridge` must be at least 0, not {ridge!r}.")
    require(
        n_clusters > 1 and int(n_clusters).bit_count() == 1,
        f"`n_clusters` must be a power of two, such as 8 or 16, not {n_clusters!r}.",
    )
    require_choice("penalty", penalty, ["l1", "l2"])
    require_choice("split", split, ["median", "random"])
    settings = CoralysisParameters(
        n_clusters=int(n_clusters),
        sample_fraction=sample_fraction,
        neighbor_fraction=neighbor_fraction,
        n_neighbors=n_neighbors,
        max_retries=max_retries,
        max_epochs=max_epochs,
        ari_cutoff=ari_cutoff,
        free_k=free_k,
        split=split,
        n_runs=n_runs,
        penalty=penalty,
        cost=cost,
        ridge=ridge,
        n_groups=n_groups,
        n_hvgs=n_hvgs,
        n_pcs=n_pcs,
        scale=scale,
    )
    matrix = Matrix.of(log_expression_of(adata, layer))
    batches = batch_codes(adata.obs, batch_key)

    with use_threads(n_jobs):
        runs = train(matrix, batches, settings, np.random.default_rng(rng))
        last_round = ClassifierStack.from_weights([rounds[-1].weights for rounds in runs])
        embedding, rotation = embed(
            matrix.scaled(batches) if scale else matrix, last_round, n_comps
        )

    params = {
        **asdict(settings),
        "n_comps": n_comps,
        "batch_key": batch_key,
        "layer": layer,
        "negative_input": has_negative_values(matrix.values),
    }
    fit = CoralysisFit.from_runs(runs, rotation, features=adata.var_names, params=params)
    n_unsettled = np.count_nonzero(~fit.rounds["settled"])
    if n_unsettled:
        warnings.warn(
            f"{n_unsettled} of {len(fit.rounds)} Coralysis rounds did not settle, and kept their "
            f"best attempt. The data may hold fewer than {n_clusters} separable states.",
            stacklevel=2,
        )
    adata = adata.copy() if copy else adata
    adata.obsm[f"X_{key_added}"] = embedding
    adata.uns[key_added] = fit.to_dict()
    return adata if copy else None
