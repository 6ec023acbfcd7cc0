"""A dataset's files or its simulation, as parts; and reading chosen cells from them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from scibflow import datasets
from scibflow.pipeline.data.formats import OpenedFile, opened
from scibflow.pipeline.records.task import InputFiles, Task
from scibflow.pipeline.settings.dataset import Dataset, Simulation

VALUES_PER_READ = 50_000_000


def parts(dataset: Dataset, files: InputFiles) -> Iterator[tuple[str, OpenedFile]]:
    if dataset.simulate:
        yield "", OpenedFile.of(simulated(dataset.simulate))
    for name, path in files.parts.items():
        with opened(path, dataset.assay) as part:
            yield name, part


def simulated(design: Simulation, **changes: Any) -> AnnData:
    options = design.model_dump() | changes
    scene, seed = options.pop("scene"), options.pop("seed")
    if scene != "plain":
        options |= datasets.scib_scene(int(scene.removeprefix("scib_")), options["depth"])
    return datasets.simulate(**options, rng=seed, n_jobs=1)


def rows_by_part(task: Task, rows: NDArray[Any]) -> Iterator[tuple[OpenedFile, NDArray[Any]]]:
    """Yield each part with its own numbers for those of the dataset's `rows` that are in it."""
    start = 0
    for _, part in parts(task.dataset, task.files):
        yield part, rows[(rows >= start) & (rows < start + len(part.obs))] - start
        start += len(part.obs)


def read_rows(matrix: Any, rows: NDArray[Any], convert: Callable[[Any], Any]) -> Any:
    """Read ascending rows in blocks, so that neither a dense matrix nor unwanted rows pile up."""
    whole = len(rows) == matrix.shape[0]
    if getattr(matrix, "format", None) == "csc" or (whole and hasattr(matrix, "format")):
        matrix = convert(matrix.to_memory() if hasattr(matrix, "to_memory") else matrix)
        return matrix if whole else matrix[rows]
    step = max(1, VALUES_PER_READ // matrix.shape[1])
    blocks = [
        convert(matrix[start : start + step][rows[(rows >= start) & (rows < start + step)] - start])
        for start in range(0, matrix.shape[0], step)
    ]
    return sparse.vstack(blocks, format="csr")


def read_embedding(task: Task, key: str, rows: pd.Series) -> NDArray[Any]:
    """Return the user's own `obsm[key]`, for ascending rows."""
    found = [
        read_rows(_sliceable(part.obsm[key]), own, sparse.csr_array).toarray()
        for part, own in rows_by_part(task, rows.to_numpy())
    ]
    return np.vstack(found)


def _sliceable(values: Any) -> Any:
    return values.to_numpy() if isinstance(values, pd.DataFrame) else values
