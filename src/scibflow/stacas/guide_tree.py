"""STACAS's guide tree in its three forms: nested names, the kernel's merges, and a stored table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scibflow.core.errors import require
from scibflow.core.slots import Groups, names_among
from scibflow.stacas.kernels.tree import Merge, seed_batches

# A batch's name, or a (reference, query) pair of trees.
Tree = Any


def stacas_tree(adata: AnnData, *, key: str = "stacas") -> Tree:
    """Return the seed's guide tree as nested (reference, query) pairs, as `tree=` takes it."""
    return nested(stored_merges(adata, key))


def seed_and_merges(
    batches: Groups, reference: str | Sequence[str] | None, tree: Tree | None, most: int
) -> tuple[list[int], list[Merge] | None]:
    """Return the seed's batches, and their merges if the user gave those."""
    require(reference is None or tree is None, "Give `reference` or `tree`, not both.")
    if tree is not None:
        merges: list[Merge] = []
        seed = _flatten(tree, batches, merges)
        require(len(set(seed)) == len(seed), "A batch appears twice in `tree`.")
        return sorted(seed), merges
    if reference is None:
        return seed_batches(np.bincount(batches.codes), most), None
    seed = names_among(np.atleast_1d(reference), batches, "batch")
    require(seed, "`reference` is empty.")
    return sorted(set(seed)), None


def merge_table(
    merges: list[Merge], n_anchors: list[int], seed: list[int], names: np.ndarray
) -> pd.DataFrame:
    rows = [
        (step, side, names[batch], count, merge[1][0] in seed)
        for step, (merge, count) in enumerate(zip(merges, n_anchors, strict=True), 1)
        for side, group in zip(("reference", "query"), merge, strict=True)
        for batch in group
    ]
    return pd.DataFrame(rows, columns=["step", "side", "batch", "anchors", "in_tree"])


def stored_merges(adata: AnnData, key: str) -> pd.DataFrame:
    found = isinstance(adata.uns.get(key), Mapping) and "merges" in adata.uns[key]
    require(found, f"No STACAS result is in uns[{key!r}]. Run `sf.tl.stacas` first.")
    return adata.uns[key]["merges"]


def tree_steps(table: pd.DataFrame) -> list[tuple[list[str], list[str], int]]:
    """Return the reference, the query and the number of anchors of each merge in the tree."""
    steps = []
    for _, rows in table[table["in_tree"]].groupby("step"):
        query = rows["side"] == "query"
        steps.append(
            (list(rows["batch"][~query]), list(rows["batch"][query]), rows["anchors"].max())
        )
    return steps


def nested(table: pd.DataFrame) -> Tree:
    tree = table["batch"].iloc[0]
    trees: dict[str, Tree] = {}
    for reference, query, _ in tree_steps(table):
        tree = trees.get(reference[0], reference[0]), trees.get(query[0], query[0])
        trees |= dict.fromkeys(reference + query, tree)
    return tree


def _flatten(tree: Tree, batches: Groups, merges: list[Merge]) -> list[int]:
    if not isinstance(tree, list | tuple):
        return names_among([tree], batches, "batch")
    require(len(tree) == 2, f"Each node of `tree` is a (reference, query) pair, not {tree!r}.")
    reference, query = (_flatten(side, batches, merges) for side in tree)
    merges.append((reference, query))
    return reference + query
