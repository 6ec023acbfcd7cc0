"""The table of cells: each one's batch and annotations, checked, and which cells are kept."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scibflow.core.errors import require, unknown_name
from scibflow.core.slots import Groups, batches_of, labels_of, numbers_of, order_by_name
from scibflow.pipeline.records.task import Subsample
from scibflow.pipeline.settings.dataset import Dataset
from scibflow.pipeline.storage.naming import slug

MOST_BATCHES, MOST_LABELS = 5000, 10_000
PILOT_CELLS_PER_GROUP = 100


def stored_name(column: str) -> str:
    return f"column_{slug(column)}"


def annotate(obs: pd.DataFrame, dataset: Dataset, others: Iterable[str]) -> pd.DataFrame:
    """Return `batch`, `pseudotime`, and each other column that is needed under its stored name."""
    groupings = list(filter(None, [*dataset.label_key, dataset.condition_key, *others]))
    keys = filter(None, [*dataset.batch_key, *groupings, dataset.pseudotime_key])
    absent = [unknown_name("obs column", key, obs.columns) for key in keys if key not in obs]
    require(not absent, " ".join(absent))
    require(dataset.batch_key, "Give the `batch_key`: the column of samples, donors or studies.")

    cells = pd.DataFrame({"batch": _batches(obs, dataset.batch_key)}, index=obs.index)
    for key in groupings:
        groups = _limited(labels_of(obs, key), key, MOST_LABELS)
        require(
            len(groups.names) > 1,
            f"The column {key!r} has fewer than two values, so it cannot show whether biology "
            "was kept.",
        )
        cells[stored_name(key)] = groups.categorical()
    if dataset.pseudotime_key:
        cells["pseudotime"] = numbers_of(obs, dataset.pseudotime_key)
    return cells


def pilot(cells: pd.DataFrame, label_key: str | None, size: int) -> NDArray[np.bool_]:
    """Mark `size` cells, in proportion, but with some of every type and batch."""
    columns = ["batch", stored_name(label_key)] if label_key else ["batch"]
    shuffled = cells.iloc[order_by_name(cells.index)][columns]
    groups = shuffled.groupby(columns, observed=True, dropna=False)
    turn = (groups.cumcount() + 0.5) / groups["batch"].transform("size")
    priority = turn.copy()
    for column in columns:
        floor = min(PILOT_CELLS_PER_GROUP, max(1, size // (3 * shuffled[column].nunique())))
        place = turn.groupby(shuffled[column], observed=True).rank(method="first")
        priority = priority.mask(place <= floor, np.minimum(priority, place / floor - 1))
    return cells.index.isin(priority.nsmallest(size).index)


def in_subsample(cells: pd.DataFrame, subsample: Subsample) -> NDArray[np.bool_]:
    """Mark the cells that stay. Under one seed, a deeper cut keeps some of the same cells."""
    order = np.random.default_rng(subsample.seed).permutation(order_by_name(cells.index))
    shuffled = cells.iloc[order]
    labels = shuffled["label"].astype(object).fillna("")
    groups = shuffled.groupby([shuffled["batch"], labels], observed=True).indices
    kept = np.ones(len(cells), bool)
    for batch, label, size in subsample.kept:
        kept[order[groups[batch, label][size:]]] = False
    return kept


def _batches(obs: pd.DataFrame, keys: list[str]) -> pd.Categorical:
    columns = [_limited(batches_of(obs, key, fewest=1), key, MOST_BATCHES) for key in keys]
    shape = [len(column.names) for column in columns]
    present, codes = np.unique(
        np.ravel_multi_index([column.codes for column in columns], shape), return_inverse=True
    )
    parts = [c.names[at] for c, at in zip(columns, np.unravel_index(present, shape), strict=True)]
    names = np.array([" / ".join(values) for values in zip(*parts, strict=True)], dtype=object)
    joined = " / ".join(keys)
    require(len(set(names)) == len(names), f"Two combinations of {joined} read the same.")
    combined = batches_of(pd.DataFrame({joined: Groups(codes, names).categorical()}), joined)
    return _limited(combined, joined, MOST_BATCHES).categorical()


def _limited(groups: Groups, key: str, most: int) -> Groups:
    most = min(most, len(groups.codes) // 2)
    require(
        len(groups.names) <= most,
        f"The column {key!r} has {len(groups.names)} different values in {len(groups.codes)} "
        f"cells, and the limit is {most}. Does it hold barcodes or measurements?",
    )
    return groups
