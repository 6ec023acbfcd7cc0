"""Turning STACAS's `features` argument into columns."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from anndata import AnnData

from scibflow.core.checks import require_counts
from scibflow.core.errors import require
from scibflow.core.genes import cell_cycle_genes, mitochondrial_or_ribosomal
from scibflow.core.kernels.compiled import Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.slots import expression_of
from scibflow.stacas.kernels.features import shared_variable_genes


def choose_features(
    adata: AnnData,
    logged: Matrix,
    batches: Ints,
    features: int | str | Sequence[str],
    block_list: Sequence[str] | None,
) -> Ints:
    names = adata.var_names
    if isinstance(features, str):
        require(features == "all", f'`features` is a number, "all" or names, not {features!r}.')
        return np.arange(adata.n_vars)
    if isinstance(features, int | Integral):
        require_counts(features=features)
        return _own_choice(adata, logged, batches, int(features), block_list)
    absent = [name for name in features if name not in names]
    require(not absent, f"The data lacks {len(absent)} of the features, such as {absent[:3]}.")
    require(len(features) > 0, "`features` is empty.")
    return np.flatnonzero(names.isin(features))


def _own_choice(
    adata: AnnData, logged: Matrix, batches: Ints, n_genes: int, block_list: Sequence[str] | None
) -> Ints:
    names = adata.var_names
    if block_list is None:
        blocked = np.any([mitochondrial_or_ribosomal(names), *cell_cycle_genes(names).values()], 0)
    else:
        blocked = names.isin(block_list)
    # Without counts, undoing the logarithm gives them up to each cell's depth.
    has_counts = "counts" in adata.layers
    counts = Matrix.of(expression_of(adata, "counts") if has_counts else logged.values.expm1())
    genes = shared_variable_genes(counts, logged, batches, ~blocked, n_genes)
    require(len(genes) > 1, 'No genes pass STACAS\'s own choice. Pass `features="all"`.')
    return genes
