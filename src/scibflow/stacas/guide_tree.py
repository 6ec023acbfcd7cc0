"""Converting between the three forms of STACAS's guide tree, the order in which batches merge.

Users give and get nested pairs of names, the kernels take a list of `Merge`s of batch numbers, and
`uns["stacas"]["merges"]` holds a table. The batches in the tree are called the seed.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.errors import require
from scibflow.core.slots import Groups, names_among
from scibflow.stacas.kernels.tree import Merge, seed_batches

# A batch's name, or a (reference, query) pair of trees.
Tree = Any


class NamedMerge(NamedTuple):
    """One merge of the guide tree, as it is read back from the stored table.

    Attributes
    ----------
    reference
        The names of the batches that stayed as they were.
    query
        The names of the batches that were corrected onto them.
    n_anchors
        How many anchors the correction used.
    """

    reference: list[str]
    query: list[str]
    n_anchors: int


def stacas_tree(adata: AnnData, *, key: str = "stacas") -> Tree:
    """Return the guide tree along which STACAS merged its seed batches.

    Parameters
    ----------
    adata
        A result of `sf.tl.stacas`.
    key
        The `key_added` of `sf.tl.stacas`.

    Returns
    -------
    Nested (reference, query) pairs of batch names, as the `tree` of `sf.tl.stacas` takes them.
    A seed of one batch gives just its name.
    """
    table = stored_merge_table(adata, key)
    tree = table["batch"].iloc[0]
    subtree_of: dict[str, Tree] = {name: name for name in table["batch"]}
    for merge in tree_merges(table):
        tree = subtree_of[merge.reference[0]], subtree_of[merge.query[0]]
        for name in merge.reference + merge.query:
            subtree_of[name] = tree
    return tree


def seed_and_merges(
    batches: Groups,
    *,
    reference: str | Sequence[str] | None,
    tree: Tree | None,
    max_seed_batches: int,
) -> tuple[list[int], list[Merge] | None]:
    """Return the batches that merge along the guide tree, and the merges if the user gave one."""
    require(reference is None or tree is None, "Give `reference` or `tree`, not both.")
    if tree is not None:
        seed, merges = _parse_tree(tree, batches)
        require(len(set(seed)) == len(seed), "A batch appears twice in `tree`.")
        return sorted(seed), merges
    if reference is not None:
        seed = names_among(np.atleast_1d(reference), batches, "batch")
        require(seed, "`reference` is empty.")
        return sorted(set(seed)), None
    return seed_batches(np.bincount(batches.codes), max_seed_batches), None


def merge_table(
    merges: list[Merge], n_anchors: list[int], seed: list[int], batch_names: np.ndarray
) -> pd.DataFrame:
    """Tabulate the merges for `uns`, with a row for each batch of each merge.

    `step` counts from 1, `side` is "reference" or "query", and `in_tree` is false for the merges
    that correct one more batch onto the finished seed.
    """
    rows = []
    for step, (merge, count) in enumerate(zip(merges, n_anchors, strict=True), start=1):
        in_tree = merge.query[0] in seed
        for side, batches in {"reference": merge.reference, "query": merge.query}.items():
            rows += [(step, side, batch_names[batch], count, in_tree) for batch in batches]
    return pd.DataFrame(rows, columns=["step", "side", "batch", "anchors", "in_tree"])


def stored_merge_table(adata: AnnData, key: str) -> pd.DataFrame:
    """Return the table of merges that `sf.tl.stacas` stored in `adata.uns[key]`."""
    found = isinstance(adata.uns.get(key), Mapping) and "merges" in adata.uns[key]
    require(found, f"No STACAS result is in uns[{key!r}]. Run `sf.tl.stacas` first.")
    return adata.uns[key]["merges"]


def tree_merges(table: pd.DataFrame) -> list[NamedMerge]:
    """Read the guide tree's own merges, in order, from a table of merges."""
    merges = []
    for _, rows in table[table["in_tree"]].groupby("step"):
        is_query = rows["side"] == "query"
        merges.append(
            NamedMerge(
                reference=list(rows["batch"][~is_query]),
                query=list(rows["batch"][is_query]),
                n_anchors=rows["anchors"].max(),
            )
        )
    return merges


def _parse_tree(tree: Tree, batches: Groups) -> tuple[list[int], list[Merge]]:
    """Return the batches in nested pairs of names, and their merges from the leaves up."""
    if not isinstance(tree, list | tuple):
        return names_among([tree], batches, "batch"), []
    require(len(tree) == 2, f"Each node of `tree` is a (reference, query) pair, not {tree!r}.")
    reference, reference_merges = _parse_tree(tree[0], batches)
    query, query_merges = _parse_tree(tree[1], batches)
    return reference + query, [*reference_merges, *query_merges, Merge(reference, query)]
