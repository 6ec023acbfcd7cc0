"""Groups of cells, given as integer codes from 0."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints


def renumber(codes: Ints) -> Ints:
    """Close the gaps that absent groups leave, keeping the order."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def members(codes: Ints) -> list[Ints]:
    """Return each group's positions, ascending."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def contingency(first: Ints, second: Ints, shape: tuple[int, ...] | None = None) -> Ints:
    """Count the cells in each pair of groups."""
    rows, columns = shape or (int(first.max()) + 1, int(second.max()) + 1)
    return np.bincount(first * columns + second, minlength=rows * columns).reshape(rows, columns)


def adjusted_rand_index(table: Ints | Floats) -> float:
    def pairs(counts: Ints | Floats) -> float:
        return float((counts * (counts - 1.0)).sum())

    rows, columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    expected = rows * columns / max(pairs(table.sum()), 1.0)
    best = (rows + columns) / 2
    return 1.0 if best == expected else (pairs(table) - expected) / (best - expected)


def normalized_mutual_information(table: Ints | Floats) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""

    def entropy(counts: Ints | Floats) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-(shares * np.log(shares)).sum())

    marginal = entropy(table.sum(axis=1)) + entropy(table.sum(axis=0))
    return 1.0 if marginal == 0 else max(0.0, 2 * (marginal - entropy(table)) / marginal)


def best_f1(table: Ints) -> Floats:
    """For each row's group, the F1 of the column's group that matches it best."""
    return (2 * table / np.add.outer(table.sum(axis=1), table.sum(axis=0)).clip(1)).max(axis=1)
