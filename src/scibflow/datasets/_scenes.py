"""Designs of batches and cell types that follow scIB's two simulations."""

from typing import Any

import numpy as np

from scibflow.core.errors import require_choice


def scib_scene(number: int, depth: float = 5000) -> dict[str, Any]:
    """Return `simulate`'s keywords for a design of Luecken et al. 2022; the values are ours.

    Parameters
    ----------
    number
        1 has 6 batches and 7 types, with unequal sizes, proportions and depths. 2 has 4 types in
        16 sub-batches, nested in 4 batches.
    depth
        Median counts per cell. In design 1, the batches have from 0.3 to 2 times this.
    """
    require_choice("scene", number, [1, 2])
    generator = np.random.default_rng(number)
    if number == 1:
        type_shares = generator.dirichlet(6 / np.arange(1, 8), size=6)
        batch_sizes = np.linspace(3, 1, num=6)[:, None]
        composition = type_shares * batch_sizes
        composition[2:, -1] = 0  # the rarest type is in two batches only
        return {"composition": composition, "depth": depth * np.array([1, 2, 0.5, 1.5, 0.3, 0.8])}
    type_shares = generator.dirichlet([8, 6, 4, 3], size=16)
    batch_sizes = generator.uniform(0.6, 1.4, size=(16, 1))
    return {
        "composition": type_shares * batch_sizes,
        "depth": depth,
        "nested_in": np.arange(16) // 4,
    }
