"""Turning the `features` argument of `sf.tl.stacas` into columns of the expression matrix."""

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
    log_expression: Matrix,
    batches: Ints,
    *,
    features: int | str | Sequence[str],
    block_list: Sequence[str] | None,
) -> Ints:
    """Return the columns to integrate, ascending: all, those named, or so many variable genes."""
    if isinstance(features, str):
        require(features == "all", f'`features` is a number, "all" or names, not {features!r}.')
        return np.arange(adata.n_vars)
    if isinstance(features, int | Integral):
        require_counts(features=features)
        return _variable_genes(
            adata, log_expression, batches, n_genes=int(features), block_list=block_list
        )
    absent = [name for name in features if name not in adata.var_names]
    require(not absent, f"The data lacks {len(absent)} of the features, such as {absent[:3]}.")
    require(len(features) > 0, "`features` is empty.")
    return np.flatnonzero(adata.var_names.isin(features))


def _variable_genes(
    adata: AnnData,
    log_expression: Matrix,
    batches: Ints,
    *,
    n_genes: int,
    block_list: Sequence[str] | None,
) -> Ints:
    """Choose the genes that vary in most batches and are not on the block list."""
    names = adata.var_names
    if block_list is None:
        masks = [mitochondrial_or_ribosomal(names), *cell_cycle_genes(names).values()]
        blocked = np.any(masks, axis=0)
    else:
        blocked = names.isin(block_list)
    if "counts" in adata.layers:
        counts = Matrix.of(expression_of(adata, "counts"))
    else:
        # Undoing the logarithm gives the counts, but for each cell's depth.
        counts = Matrix.of(log_expression.values.expm1())
    genes = shared_variable_genes(
        counts, log_expression, batches, allowed=~blocked, n_genes=n_genes
    )
    require(len(genes) > 1, 'No genes pass STACAS\'s own choice. Pass `features="all"`.')
    return genes
