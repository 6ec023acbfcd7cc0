"""Example inputs: counts by Splatter's gamma-Poisson model (Zappia et al. 2017), and markers."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.threads import blocks, thread_map, use_threads
from scibflow.core.slots import Seed

__all__ = ["CD8_T_MARKERS", "scib_scene", "simulate"]

# The human CD8 T-cell states of Andreatta et al. 2024, as `sf.tl.label_by_markers` takes them.
CD8_T_MARKERS = {
    "naive-like": {"positive": ["LEF1", "CCR7", "TCF7", "SELL"], "negative": ["TOX", "CXCL13"]},
    "effector-memory": ["GZMK", "CXCR3"],
    "TEMRA": ["FCGR3A", "CX3CR1", "FGFBP2"],
    "precursor-exhausted": ["XCL1", "XCL2", "TOX", "GNG4", "CD200"],
    "exhausted": ["TOX", "PDCD1", "LAG3", "TIGIT", "HAVCR2"],
    "MAIT": ["TRAV1-2", "SLC4A10"],
}

CELLS_PER_CHUNK = 2000
MEAN_SHAPE, MEAN_RATE = 0.6, 0.3
DEPTH_SPREAD = 0.2
COMMON_VARIATION, VARIATION_DEGREES = 0.1, 60


def simulate(
    n_cells: int = 1000,
    n_genes: int = 1000,
    *,
    n_batches: int = 3,
    n_types: int = 5,
    composition: ArrayLike | None = None,
    batch_effect: float = 0.15,
    type_effect: float = 0.5,
    marker_share: float = 0.1,
    depth: float | ArrayLike = 5000,
    nested_in: ArrayLike | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> AnnData:
    """Return sparse counts in `X`, with `obs["batch"]` and `obs["cell_type"]`.

    Parameters
    ----------
    composition
        Relative numbers of cells, batches x types; it replaces `n_batches` and `n_types`. By
        default batches are equal, types are unequal, and their shares differ between batches.
    batch_effect, type_effect
        Location and scale of the log-normal factors per batch (on all genes) and per type (on
        `marker_share` of the genes). 0 is no effect.
    depth
        Median counts per cell, in all batches or in each.
    nested_in
        Each batch's number in a coarser grouping, whose members share a second batch effect.
    """
    generator = np.random.default_rng(rng)
    if composition is None:
        composition = generator.dirichlet(8 / np.sqrt(np.arange(1, n_types + 1)), n_batches)
    shares = np.asarray(composition, dtype=float)
    require(
        shares.ndim == 2 and shares.min() >= 0 and shares.sum() > 0,
        "`composition` must be a batches x types table of numbers that are not negative.",
    )
    sizes = np.diff(np.round(np.cumsum(shares) / shares.sum() * n_cells), prepend=0).astype(int)
    batch, cell_type = np.divmod(np.repeat(np.arange(shares.size), sizes), shares.shape[1])

    def factors(count: int, effect: float, share: float) -> NDArray[np.float64]:
        shape = count, n_genes
        direction = generator.choice([-1, 1], shape) * (generator.random(shape) < share)
        return np.exp(direction * generator.normal(effect, effect, shape))

    gene_means = generator.gamma(MEAN_SHAPE, 1 / MEAN_RATE, n_genes)
    by_batch = factors(shares.shape[0], batch_effect, 1) * gene_means
    if nested_in is not None:
        groups = np.asarray(nested_in)
        by_batch *= factors(groups.max() + 1, batch_effect, 1)[groups]
    log_depths = np.log(np.broadcast_to(np.asarray(depth, float), len(shares)))
    by_type = factors(shares.shape[1], type_effect, marker_share)
    gene_variation = np.sqrt(VARIATION_DEGREES / generator.chisquare(VARIATION_DEGREES, n_genes))

    def draw(job: tuple[slice, np.random.Generator]) -> sparse.csr_matrix:
        cells, generator = job
        means = by_batch[batch[cells]] * by_type[cell_type[cells]]
        depths = generator.lognormal(log_depths[batch[cells], None], DEPTH_SPREAD)
        means *= depths / means.sum(axis=1, keepdims=True)
        variation = ((COMMON_VARIATION + 1 / np.sqrt(means)) * gene_variation) ** 2
        counts = generator.poisson(generator.gamma(1 / variation, means * variation))
        return sparse.csr_matrix(counts.astype(np.float32))

    pieces = blocks(n_cells, CELLS_PER_CHUNK)
    with use_threads(n_jobs):
        chunks = thread_map(
            draw, zip(pieces, generator.spawn(len(pieces)), strict=True), "Simulating"
        )

    obs = pd.DataFrame(
        {
            "batch": pd.Categorical.from_codes(batch, _numbered("batch", shares.shape[0])),
            "cell_type": pd.Categorical.from_codes(cell_type, _numbered("type", shares.shape[1])),
        },
        index=_numbered("cell", n_cells),
    )
    var = pd.DataFrame(index=_numbered("gene", n_genes))
    return AnnData(sparse.vstack(chunks, format="csr"), obs=obs, var=var)


def scib_scene(number: int, depth: float = 5000) -> dict[str, Any]:
    """Return `simulate`'s keywords for a design of Luecken et al. 2022; the values are ours.

    The first has 6 batches and 7 types, with unequal sizes, proportions and depths. The second has
    4 types in 16 sub-batches, nested in 4 batches.
    """
    require_choice("scene", number, [1, 2])
    generator = np.random.default_rng(number)
    if number == 2:
        composition = generator.dirichlet([8, 6, 4, 3], 16) * generator.uniform(0.6, 1.4, (16, 1))
        return {"composition": composition, "depth": depth, "nested_in": np.arange(16) // 4}
    composition = generator.dirichlet(6 / np.arange(1, 8), 6) * np.linspace(3, 1, 6)[:, None]
    composition[2:, -1] = 0  # the rarest type is in two batches only
    return {"composition": composition, "depth": depth * np.array([1, 2, 0.5, 1.5, 0.3, 0.8])}


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{number}" for number in range(1, count + 1)]
