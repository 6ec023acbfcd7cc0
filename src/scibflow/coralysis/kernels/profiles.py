"""Training profiles: the mean expression of small groups of similar cells within a batch.

Coralysis trains on these and not on cells, so its cost follows the number of batches.
"""

import numpy as np
from scranpy import fit_variance_trend

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.kmeans import kmeans
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.threads import thread_map

# scran leaves genes of lower mean out of its trend.
TREND_MIN_MEAN = 0.1


def training_profiles(
    matrix: Matrix,
    batches: Ints,
    *,
    n_groups: int,
    n_hvgs: int,
    n_pcs: int,
    rng: np.random.Generator,
) -> tuple[Floats, Ints]:
    """Return the profiles x features to train on, batch after batch, and each profile's batch.

    A batch's cells are grouped by k-means on the PCs of its variable features. In a batch of at
    most `n_groups` cells, each cell is a profile.
    """

    def profiles_of_batch(job: tuple[Ints, np.random.Generator]) -> Floats:
        cells, batch_rng = job
        batch = matrix.rows(cells)
        if len(cells) <= n_groups:
            return batch.dense()
        variable = _variable_features(batch, most=n_hvgs, fewest=n_pcs)
        scores = pca(batch.columns(variable).scaled(), n_pcs).scores
        groups = kmeans(scores, n_groups, batch_rng)
        return batch.moments(groups)[0].astype(np.float32)

    cells_by_batch = members(batches)
    jobs = zip(cells_by_batch, rng.spawn(len(cells_by_batch)), strict=True)
    by_batch = thread_map(profiles_of_batch, jobs, progress="Profiles")
    n_profiles = [len(profiles) for profiles in by_batch]
    return np.vstack(by_batch), np.repeat(np.arange(len(by_batch)), n_profiles)


def _variable_features(batch: Matrix, *, most: int, fewest: int) -> Ints:
    """Choose the features above scran's mean-variance trend; all, if too few are above it."""
    (mean,), (variance,) = batch.moments()
    if (mean >= TREND_MIN_MEAN).sum() > fewest:
        excess = fit_variance_trend(mean, variance, min_mean=TREND_MIN_MEAN)["residual"]
        n_chosen = min(most, (excess > 0).sum())
        if n_chosen >= fewest:
            return np.sort(np.argsort(-excess, kind="stable")[:n_chosen])
    return np.arange(len(mean))
