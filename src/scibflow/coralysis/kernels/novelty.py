"""Scoring how unlike the reference a mapped query cell is.

The classifiers see only what told the reference's types apart, so an absent type can land among
known cells. Two signs remain: it lies farther from them than they do from each other, and its
expression differs from theirs in a way that the query's other types do not share.
"""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.pca import pca

MOST_LANDMARKS = 10_000
N_PCS = 30
SMOOTHING_NEIGHBORS = 20
# A smaller query is scored by its distance alone.
FEWEST_CELLS = 100
FEWEST_CELLS_FOR_SHIFT = 10
FEWEST_LABELS_FOR_SHIFT = 3
# The residual that noise alone leaves after smoothing, per PC and in its standard deviations.
USUAL_RESIDUAL = 0.4


def novelty(
    query: Matrix,
    *,
    relative_distance: Floats,
    labels: Ints,
    profiles: Floats,
    neighbor_profiles: Ints,
    shuffled_cells: Ints,
) -> Floats:
    """Return each query cell's novelty, which is about 1 for a type that the reference has.

    Novelty = sqrt(relative distance * relative residual of expression). Single cells are too
    noisy, so both are averaged over the nearest landmarks, which are a sample of the query.

    Parameters
    ----------
    query
        The query's expression, in the reference's features.
    relative_distance
        Each cell's distance to its reference neighbours, in units of the reference's own spacing.
    labels
        The label that each cell was given.
    profiles
        The mean expression of small groups of reference cells.
    neighbor_profiles
        Cells x neighbours: the row of `profiles` that stands for each reference neighbour.
    shuffled_cells
        The query's rows in a shuffled order; the first ones become the landmarks.
    """
    if len(shuffled_cells) < FEWEST_CELLS:
        return relative_distance
    landmarks = shuffled_cells[:MOST_LANDMARKS]
    loadings = pca(query.rows(landmarks), N_PCS).loadings
    scores = query.dot(loadings)
    near_landmarks = nearest(scores[landmarks], SMOOTHING_NEIGHBORS, scores).indices

    # Residual = a landmark's expression - its reference neighbours', in the query's PCs.
    expected = (profiles @ loadings)[neighbor_profiles[landmarks]].mean(axis=1)
    residuals = scores[landmarks] - expected
    label_shifts = [
        residuals[cells].mean(axis=0)
        for cells in members(labels[landmarks])
        if len(cells) > FEWEST_CELLS_FOR_SHIFT
    ]
    if len(label_shifts) >= FEWEST_LABELS_FOR_SHIFT:
        residuals -= np.median(label_shifts, axis=0)  # what most types share is the batch effect

    # The floor keeps a PC that barely varies from magnifying its rounding errors.
    deviations = scores[landmarks].std(axis=0)
    floor = 1e-3 * deviations[0]
    residuals /= deviations.clip(floor if floor else np.inf)

    smoothed = sum(residuals[column] for column in near_landmarks.T) / SMOOTHING_NEIGHBORS
    relative_residual = np.sqrt(np.mean(np.square(smoothed), axis=1)) / USUAL_RESIDUAL
    smoothed_distance = relative_distance[landmarks][near_landmarks].mean(axis=1)
    return np.sqrt(smoothed_distance * relative_residual)
