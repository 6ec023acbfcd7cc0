"""Choosing the profiles that a classifier trains on, and splitting clusters between rounds.

Both work within each group, that is, the profiles of one cluster in one batch.
"""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints, kernel
from scibflow.core.kernels.groups import contingency, renumber


def balanced_sample(
    clusters: Ints, batches: Ints, fraction: float, rng: np.random.Generator
) -> Ints:
    """Draw profiles equally from each cluster, and within it equally from each batch that it has.

    A group that is smaller than its quota is drawn from with replacement.
    """
    sizes = contingency(clusters, batches)
    n_batches_present = (sizes > 0).sum(axis=1, keepdims=True)
    # A group's quota = ceil(ceil(fraction * profiles / clusters) / batches in its cluster).
    per_cluster = np.ceil(fraction * len(clusters) / np.count_nonzero(n_batches_present))
    per_batch = np.ceil(per_cluster / n_batches_present.clip(1)).astype(np.int64)
    quotas = np.where(sizes > 0, per_batch, 0).ravel()
    # Group after group, each in random order: its first places are a draw without replacement.
    shuffled = np.lexsort((rng.random(len(clusters)), batches, clusters))

    # From here on, the arrays have one entry per draw.
    group = np.repeat(np.arange(sizes.size), quotas)
    group_size = sizes.ravel()[group]
    group_start = np.cumsum(sizes)[group] - group_size
    place = np.arange(len(group)) - (np.cumsum(quotas) - quotas)[group]
    place = np.where(quotas[group] > group_size, rng.integers(group_size), place)
    return np.sort(shuffled[group_start + place])


def neighbor_sample(
    clusters: Ints, confidence: Floats, batches: Ints, fraction: float, count: int | None = None
) -> Ints:
    """Choose, in each cluster, the profiles whose probability is nearest to other batches' highest.

    `confidence` is each profile's probability of its own cluster. Each ordered pair of a cluster's
    batches gives `count` profiles, or else ceil(fraction * the cluster's size / all batches). A
    cluster that is in one batch only gives none.
    """
    sizes = contingency(clusters, batches)
    n_batches = sizes.shape[1]
    counts = np.ceil(fraction * sizes.sum(axis=1) / n_batches).astype(np.int64)
    if count is not None:
        counts[:] = count
    order = _order_within_groups(clusters * n_batches + batches, confidence)
    ends = np.cumsum(sizes).reshape(sizes.shape)
    starts = ends - sizes
    return np.sort(order[_mark_neighbors(confidence[order], starts, ends, counts)])


def split_at_medians(clusters: Ints, values: Floats, batches: Ints) -> Ints:
    """Halve every cluster at the median of `values` in each of its batches."""
    groups = renumber(clusters * (batches.max() + 1) + batches)
    sizes = np.bincount(groups)
    # A value is above the median exactly when it is above the lower of the middle values.
    middle_places = np.cumsum(sizes) - sizes // 2 - 1
    lower_median = values[_order_within_groups(groups, values)[middle_places]]
    return renumber(2 * clusters + (values > lower_median[groups]))


def _order_within_groups(groups: Ints, values: Floats) -> Ints:
    """Return the order that sorts by group, and within a group by value."""
    order = np.argsort(values)
    # NumPy sorts narrow integers by radix, which is faster.
    narrow_groups = groups[order].astype(np.min_scalar_type(groups.max()))
    return order[np.argsort(narrow_groups, kind="stable")]


@kernel
def _mark_neighbors(confidence: Floats, starts: Ints, ends: Ints, counts: Ints) -> Bools:
    """Mark each group's values that are nearest to the highest of each other group of its cluster.

    `starts` and `ends` (clusters x batches) bound each group's ascending run of `confidence`.
    `counts` says, for each cluster, how many values a pair of groups marks.
    """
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
