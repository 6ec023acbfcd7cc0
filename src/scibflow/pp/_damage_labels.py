"""Making cell-type labels incomplete or wrong on purpose, to test the methods that take them."""

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.errors import require
from scibflow.core.kernels.compiled import Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.slots import Seed, expression_of, labels_of, order_by_name


def damage_labels(
    adata: AnnData,
    label_key: str,
    *,
    unknown: float = 0.15,
    shuffled: float = 0.2,
    neighbour: float = 0,
    coarse: float = 0,
    coarse_key: str | None = None,
    rng: Seed = 0,
) -> pd.Series:
    """Return the cells' labels, with some removed or made wrong at random.

    Each share is a share of all cells. No cell is damaged twice.

    Parameters
    ----------
    adata
        The cells. Only `neighbour` reads `X`.
    label_key
        The `obs` column of true labels.
    unknown
        The share that loses its label.
    shuffled
        The share whose labels are permuted among them. Some get their own label back.
    neighbour
        The share that takes the label whose mean of `X` correlates best with its own label's.
    coarse, coarse_key
        The share that takes its label from that `obs` column of broader ones.
    rng
        The seed. With one seed the same cells are damaged, whatever the order of the rows.

    Returns
    -------
    A categorical Series, indexed by cell name. `adata` is not changed.
    """
    shares = unknown, shuffled, neighbour, coarse
    require(all(0 <= share <= 1 for share in shares), "Shares must be between 0 and 1.")
    require(coarse_key or not coarse, "`coarse` needs a `coarse_key`.")
    n_unknown, n_shuffled, n_neighbour, n_coarse = (round(share * adata.n_obs) for share in shares)
    generator = np.random.default_rng(rng)
    labels = labels_of(adata.obs, label_key)
    true_codes = labels.codes.copy()

    # Each kind of damage takes the next cells of one random order.
    order = generator.permutation(order_by_name(adata.obs_names))
    labels.codes[order[:n_unknown]] = -1
    still_labelled = order[labels.codes[order] >= 0]
    ends = np.cumsum([n_shuffled, n_neighbour, n_coarse])
    to_shuffle, to_confuse, to_coarsen, _ = np.split(still_labelled, ends)

    labels.codes[to_shuffle] = generator.permutation(labels.codes[to_shuffle])
    if len(to_confuse):
        labels.codes[to_confuse] = _most_similar_labels(adata, true_codes)[true_codes[to_confuse]]
    damaged = pd.Series(labels.categorical(), index=adata.obs_names, name=label_key)
    if len(to_coarsen):
        damaged = damaged.astype(object)
        damaged.iloc[to_coarsen] = labels_of(adata.obs, coarse_key).categorical()[to_coarsen]
    return damaged.astype("category")


def _most_similar_labels(adata: AnnData, codes: Ints) -> Ints:
    """For each label, return the other label whose mean expression correlates best with its own."""
    # Unlabelled cells, coded -1, become a first group, which is then dropped.
    means, _ = Matrix.of(expression_of(adata, None)).moments(codes + 1)
    label_means = means[1:]
    correlations = np.nan_to_num(np.corrcoef(label_means))
    # Taking 3 off the diagonal puts it below any correlation, so that no label picks itself.
    return (correlations - 3 * np.eye(len(label_means))).argmax(axis=1)
