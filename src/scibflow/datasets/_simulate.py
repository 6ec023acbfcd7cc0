"""Simulated counts, by Splatter's gamma-Poisson model (Zappia et al. 2017)."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from scibflow.core.errors import require
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.threads import blocks, thread_map, use_threads
from scibflow.core.slots import Seed

# Each chunk has a random stream of its own, so the counts do not depend on the number of threads.
CELLS_PER_CHUNK = 2000
# The gamma distribution of the genes' means.
MEAN_SHAPE = 0.6
MEAN_RATE = 0.3
# The standard deviation of the logarithm of a cell's depth.
DEPTH_SPREAD = 0.2
# The biological coefficient of variation (BCV): its floor for abundant genes, and the degrees of
# freedom of the chi-squared draw by which it differs between genes.
COMMON_BCV = 0.1
BCV_DEGREES = 60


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
    """Simulate single-cell counts with known cell types and batch effects.

    Parameters
    ----------
    n_cells, n_genes
        The shape of the data.
    n_batches, n_types
        The numbers of batches and of cell types.
    composition
        Relative numbers of cells, batches x types; it replaces `n_batches` and `n_types`. By
        default batches are equal, types are unequal, and their shares differ between batches.
    batch_effect, type_effect
        Location and scale of the log-normal factors per batch and per type. 0 is no effect.
    marker_share
        The share of the genes that a type changes. A batch changes all of them.
    depth
        Median counts per cell, in all batches or in each.
    nested_in
        Each batch's number in a coarser grouping, whose members share a second batch effect.
    rng
        The seed.
    n_jobs
        The number of threads; by default, one for each core.

    Returns
    -------
    A new AnnData, sorted by batch and then by type, with:

    `X`
        Sparse counts.
    `obs["batch"]`, `obs["cell_type"]`
        Each cell's batch and type.
    """
    generator = np.random.default_rng(rng)
    if composition is None:
        composition = generator.dirichlet(8 / np.sqrt(np.arange(1, n_types + 1)), size=n_batches)
    shares = np.asarray(composition, dtype=float)
    require(
        shares.ndim == 2 and shares.min() >= 0 and shares.sum() > 0,
        "`composition` must be a batches x types table of numbers that are not negative.",
    )
    n_batches, n_types = shares.shape
    batch, cell_type = _assign_cells(shares, n_cells)

    def fold_changes(n_groups: int, effect: float, share: float = 1) -> Floats:
        """Draw groups x genes factors: up or down for a share of the genes, and 1 for the rest."""
        shape = n_groups, n_genes
        signs = generator.choice([-1, 1], shape)
        direction = np.where(generator.random(shape) < share, signs, 0)
        return np.exp(direction * generator.normal(effect, effect, shape))

    gene_means = generator.gamma(MEAN_SHAPE, 1 / MEAN_RATE, n_genes)
    batch_means = fold_changes(n_batches, batch_effect) * gene_means
    if nested_in is not None:
        groups = np.asarray(nested_in)
        batch_means *= fold_changes(groups.max() + 1, batch_effect)[groups]
    log_depths = np.log(np.broadcast_to(np.asarray(depth, float), n_batches))
    type_factors = fold_changes(n_types, type_effect, share=marker_share)
    bcv_factors = np.sqrt(BCV_DEGREES / generator.chisquare(BCV_DEGREES, n_genes))

    def draw_counts(job: tuple[slice, np.random.Generator]) -> sparse.csr_matrix:
        cells, stream = job
        means = batch_means[batch[cells]] * type_factors[cell_type[cells]]
        depths = stream.lognormal(log_depths[batch[cells], None], DEPTH_SPREAD)
        means *= depths / means.sum(axis=1, keepdims=True)
        # Poisson counts of gamma rates have variance = mean + dispersion * mean^2, and the
        # dispersion is the square of the BCV.
        dispersion = ((COMMON_BCV + 1 / np.sqrt(means)) * bcv_factors) ** 2
        counts = stream.poisson(stream.gamma(shape=1 / dispersion, scale=means * dispersion))
        return sparse.csr_matrix(counts.astype(np.float32))

    chunks = blocks(n_cells, CELLS_PER_CHUNK)
    jobs = zip(chunks, generator.spawn(len(chunks)), strict=True)
    with use_threads(n_jobs):
        parts = thread_map(draw_counts, jobs, progress="Simulating")

    obs = pd.DataFrame(
        {
            "batch": pd.Categorical.from_codes(batch, _numbered("batch", n_batches)),
            "cell_type": pd.Categorical.from_codes(cell_type, _numbered("type", n_types)),
        },
        index=_numbered("cell", n_cells),
    )
    var = pd.DataFrame(index=_numbered("gene", n_genes))
    return AnnData(sparse.vstack(parts, format="csr"), obs=obs, var=var)


def _assign_cells(shares: Floats, n_cells: int) -> tuple[Ints, Ints]:
    """Return each cell's batch and type, in the proportions of a batches x types table."""
    # Rounding the running total, not each share, makes the sizes add up to `n_cells`.
    ends = np.round(np.cumsum(shares) / shares.sum() * n_cells)
    sizes = np.diff(ends, prepend=0).astype(int)
    table_entry = np.repeat(np.arange(shares.size), sizes)
    return np.divmod(table_entry, shares.shape[1])


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{number}" for number in range(1, count + 1)]
