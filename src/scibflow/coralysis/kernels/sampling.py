"""Choosing an epoch's training profiles, and splitting clusters between rounds."""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints, kernel
from scibflow.core.kernels.groups import contingency, renumber


def balanced_sample(
    clusters: Ints, batches: Ints, fraction: float, rng: np.random.Generator
) -> Ints:
    """Draw equally from each cluster, and within it equally from each batch that it has."""
    sizes = contingency(clusters, batches)
    present = (sizes > 0).sum(axis=1, keepdims=True)
    per_cluster = np.ceil(fraction * len(clusters) / np.count_nonzero(present))
    quotas = (np.ceil(per_cluster / present.clip(1)).astype(np.int64) * (sizes > 0)).ravel()
    shuffled = np.lexsort((rng.random(len(clusters)), batches, clusters))

    group = np.repeat(np.arange(sizes.size), quotas)
    size = sizes.ravel()[group]
    place = np.arange(len(group)) - (np.cumsum(quotas) - quotas)[group]
    place = np.where(quotas[group] > size, rng.integers(size), place)  # with replacement
    return np.sort(shuffled[np.cumsum(sizes)[group] - size + place])


def neighbour_sample(
    clusters: Ints, confidence: Floats, batches: Ints, fraction: float, count: int | None = None
) -> Ints:
    """Choose, in each cluster, the profiles about as sure of it as other batches' surest."""
    sizes = contingency(clusters, batches)
    counts = np.ceil(fraction * sizes.sum(axis=1) / sizes.shape[1]).astype(np.int64)
    if count is not None:
        counts[:] = count
    order = _order_within(clusters * sizes.shape[1] + batches, confidence)
    ends = np.cumsum(sizes).reshape(sizes.shape)
    return np.sort(order[_near_the_surest(confidence[order], ends - sizes, ends, counts)])


def split_at_medians(clusters: Ints, values: Floats, batches: Ints) -> Ints:
    """Halve every cluster at the median of `values` in each of its batches."""
    groups = renumber(clusters * (batches.max() + 1) + batches)
    sizes = np.bincount(groups)
    # A value is above the median exactly when it is above the lower of the middle values.
    middle = values[_order_within(groups, values)[np.cumsum(sizes) - sizes // 2 - 1]]
    return renumber(2 * clusters + (values > middle[groups]))


def _order_within(groups: Ints, values: Floats) -> Ints:
    order = np.argsort(values)
    narrow = groups[order].astype(np.min_scalar_type(groups.max()))  # sorted by radix
    return order[np.argsort(narrow, kind="stable")]


@kernel
def _near_the_surest(confidence: Floats, starts: Ints, ends: Ints, counts: Ints) -> Bools:
    """Mark the chosen; each cluster and batch is one ascending run of `confidence`."""
    chosen = np.zeros(len(confidence), np.bool_)
    for cluster, count in enumerate(counts):
        for batch in range(starts.shape[1]):
            first, stop = starts[cluster, batch], ends[cluster, batch]
            for other in range(starts.shape[1]):
                if other == batch or starts[cluster, other] == ends[cluster, other]:
                    continue
                # The nearest values are a window, whose start is found by bisection.
                target = confidence[ends[cluster, other] - 1]
                low, high = first, stop - count
                while low < high:
                    middle = (low + high) // 2
                    if target - confidence[middle] > confidence[middle + count] - target:
                        low = middle + 1
                    else:
                        high = middle
                chosen[low : min(low + count, stop)] = True
    return chosen
