"""Principal component regression: the share of the variance that covariates explain."""

import numpy as np

from scibflow.kernels.compiled import Floats, Ints
from scibflow.kernels.groups import members
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.pca import pca

MOST_COMPONENTS = 50


def leading_components(values: Floats) -> Floats:
    """Return centred columns that span the top PCs; the share explained ignores a rotation."""
    if values.shape[1] > MOST_COMPONENTS:
        values = pca(Matrix.of(values), MOST_COMPONENTS).scores
    return values - values.mean(axis=0, dtype=np.float64)


def explained_by_groups(centred: Floats, groups: Ints) -> float:
    parts = [centred[cells] for cells in members(groups) if len(cells)]
    return _share(sum(len(part) * np.sum(part.mean(axis=0) ** 2) for part in parts), centred)


def explained_by_scores(centred: Floats, scores: Floats) -> float:
    design = scores - scores.mean(axis=0, dtype=np.float64)
    return _share(np.sum((design @ np.linalg.lstsq(design, centred)[0]) ** 2), centred)


def _share(explained: float, centred: Floats) -> float:
    total = np.sum(centred**2)
    return float(explained / total) if total > 0 else 0.0
