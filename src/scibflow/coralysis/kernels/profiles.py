"""Training profiles: the mean cells of small groups within each batch."""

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
    matrix: Matrix, batches: Ints, n_groups: int, n_hvgs: int, n_pcs: int, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Return the profiles, batch after batch, and the batch of each."""

    def profiles_of(job: tuple[Ints, np.random.Generator]) -> Floats:
        cells, batch_rng = job
        batch = matrix.rows(cells)
        if len(cells) <= n_groups:
            return batch.dense()
        scores = pca(batch.columns(_variable_features(batch, n_hvgs, n_pcs)).scaled(), n_pcs).scores
        return batch.moments(kmeans(scores, n_groups, batch_rng))[0].astype(np.float32)

    cells = members(batches)
    parts = thread_map(profiles_of, zip(cells, rng.spawn(len(cells)), strict=True), "Profiles")
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _variable_features(batch: Matrix, most: int, fewest: int) -> Ints:
    """Choose the features above the mean-variance trend; all, if too few are above it."""
    (mean,), (variance,) = batch.moments()
    if (mean >= TREND_MIN_MEAN).sum() > fewest:
        excess = fit_variance_trend(mean, variance, min_mean=TREND_MIN_MEAN)["residual"]
        above = np.argsort(-excess, kind="stable")[: min(most, (excess > 0).sum())]
        if len(above) >= fewest:
            return np.sort(above)
    return np.arange(len(mean))
