"""Principal component regression: the share of the variance that covariates explain."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca

MOST_COMPONENTS = 50
FEWEST_CELLS_PER_GROUP = 10


def leading_components(values: Floats) -> Floats:
    """Return centred columns that span the top 50 PCs.

    Fewer columns need no PCA, as a rotation does not change the share of variance explained.
    """
    if values.shape[1] > MOST_COMPONENTS:
        values = pca(Matrix.of(values), MOST_COMPONENTS).scores
    return values - values.mean(axis=0, dtype=np.float64)


def explained_by_groups(centred: Floats, groups: Ints) -> float:
    """Return the share of the variance that lies between the groups' means (R squared)."""
    parts = [centred[cells] for cells in members(groups) if len(cells)]
    return _share(sum(len(part) * np.sum(part.mean(axis=0) ** 2) for part in parts), centred)


def explained_within(values: Floats, groups: Ints, strata: Ints) -> Floats:
    """For each stratum, the share that the groups explain beyond chance (adjusted R squared).

    Cells with a code of -1 take no part, unless no cell has a stratum: then all are one.
    """
    strata = strata if strata.max() >= 0 else np.zeros_like(strata)
    result = np.full(strata.max() + 1, np.nan)
    for stratum, cells in enumerate(members(strata + 1)[1:]):
        cells = cells[groups[cells] >= 0]
        n_groups = (np.bincount(groups[cells]) > 0).sum()
        if n_groups > 1 and len(cells) >= FEWEST_CELLS_PER_GROUP * n_groups:
            centred = values[cells] - values[cells].mean(axis=0)
            unexplained = 1 - explained_by_groups(centred, groups[cells])
            result[stratum] = 1 - unexplained * (len(cells) - 1) / (len(cells) - n_groups)
    return result


def explained_by_scores(centred: Floats, scores: Floats) -> float:
    """Return the share of the variance that a linear regression on the scores explains."""
    design = scores - scores.mean(axis=0, dtype=np.float64)
    return _share(np.sum((design @ np.linalg.lstsq(design, centred)[0]) ** 2), centred)


def _share(explained: float, centred: Floats) -> float:
    total = np.sum(centred**2)
    return float(explained / total) if total > 0 else 0.0
