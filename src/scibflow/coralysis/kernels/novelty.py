"""How unlike the reference a mapped cell is.

The models see only what told the reference's types apart, so an absent type can land among known
cells. Two signs remain: it lies farther from them than they do from each other, and its expression
differs from theirs in a way that the query's other types do not share.
"""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.pca import pca

MOST_LANDMARKS = 10_000
N_PCS, SMOOTHING = 30, 20
FEWEST_CELLS = 100
FEWEST_CELLS_FOR_SHIFT, FEWEST_LABELS_FOR_SHIFT = 10, 3
# The residual that noise alone leaves after smoothing, per PC and in its standard deviations.
USUAL_RESIDUAL = 0.4


def novelty(
    query: Matrix, distance: Floats, labels: Ints, profiles: Floats, near: Ints, order: Ints
) -> Floats:
    """Return the geometric mean of the two signs, each about 1 for a cell of a known type.

    `distance` is in units of the reference's own spacing. `near` holds the rows of `profiles`, the
    reference's expression, for each cell's neighbours. The first cells of `order` are landmarks,
    over which both signs are smoothed: single cells are too noisy.
    """
    if len(order) < FEWEST_CELLS:
        return distance
    landmarks = order[:MOST_LANDMARKS]
    loadings = pca(query.rows(landmarks), N_PCS).loadings
    scores = query.dot(loadings)
    around = nearest(scores[landmarks], SMOOTHING, scores).indices

    residuals = scores[landmarks] - (profiles @ loadings)[near[landmarks]].mean(axis=1)
    shifts = [
        residuals[cells].mean(axis=0)
        for cells in members(labels[landmarks])
        if len(cells) > FEWEST_CELLS_FOR_SHIFT
    ]
    if len(shifts) >= FEWEST_LABELS_FOR_SHIFT:
        residuals -= np.median(shifts, axis=0)  # what most types share is the batch effect
    deviations = scores[landmarks].std(axis=0)
    residuals /= deviations.clip(1e-3 * deviations[0] or np.inf)

    smoothed = sum(residuals[column] for column in around.T) / SMOOTHING
    residual = np.sqrt(np.mean(np.square(smoothed), axis=1)) / USUAL_RESIDUAL
    return np.sqrt(distance[landmarks][around].mean(axis=1) * residual)
