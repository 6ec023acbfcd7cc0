"""A user's file: checking it, and reading the parts that we need. It is never written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem
from anndata.utils import make_index_unique

from scibflow.datasets import simulate
from scibflow.errors import InputError, require, unknown_name
from scibflow.pipeline.config import Dataset
from scibflow.pipeline.matrices import COUNTS, choose_matrices, stored_values
from scibflow.pipeline.records import Facts
from scibflow.slots import batches_of, labels_of, numbers_of

MOST_GROUPS = 10_000


def inspect(dataset: Dataset, file: Path | None) -> Facts:
    """Check a dataset from its metadata and a sample of its values."""
    if size := dataset.simulate:
        _check_obs(pd.DataFrame({"batch": [0, 0, 1, 1], "cell_type": [0, 1, 0, 1]}), dataset)
        shape = size.n_cells, size.n_genes, size.n_cells * size.n_genes
        return Facts(*shape, size.n_batches, size.n_types, 0, "X", COUNTS, "X")
    with _opened(file) as h5:
        obs = read_elem(h5["obs"])
        groups = _check_obs(obs, dataset)
        source, holds, counts = choose_matrices(h5, dataset)
        if counts and not _genes(h5, source).isin(_genes(h5, counts)).all():
            require(dataset.counts == "auto", f"{counts} lacks some of the genes of {source}.")
            counts = None
        shape = len(obs), len(_genes(h5, source)), int(stored_values(h5[source]).size)
    return Facts(*shape, *groups, source, holds, counts)


def load(dataset: Dataset, file: Path | None, facts: Facts) -> AnnData:
    """Return the source matrix in `X`, and any other matrix of counts in `layers["counts"]`."""
    if dataset.simulate:
        size = dataset.simulate.model_dump()
        return simulate(rng=size.pop("seed"), **size, n_jobs=1)
    with _opened(file) as h5:
        obs, genes = read_elem(h5["obs"]), _genes(h5, facts.source)
        obs.index = _unique(obs.index)
        adata = AnnData(read_elem(h5[facts.source]), obs=obs, var=pd.DataFrame(index=genes))
        if facts.counts not in (None, facts.source):
            columns = _genes(h5, facts.counts).get_indexer(genes)
            adata.layers["counts"] = read_elem(h5[facts.counts])[:, columns]
    return adata


@contextmanager
def _opened(file: Path | None) -> Iterator[h5py.File]:
    assert file is not None
    require(
        file.suffix.lower() != ".rds",
        f"{file} is an R object. Convert it in R with "
        '`anndataR::write_h5ad(readRDS("data.rds"), "data.h5ad")`.',
    )
    try:
        h5 = h5py.File(file, "r")
    except OSError as error:
        raise InputError(
            f"{file} cannot be read as an .h5ad file ({error}).".replace("\n", "")
        ) from None
    with h5:
        require(
            isinstance(h5.get("obs"), h5py.Group) and "var" in h5,
            f"{file} is not an .h5ad file of anndata 0.7 or later. "
            "Read it with scanpy, and save it with `adata.write_h5ad`.",
        )
        yield h5


def _check_obs(obs: pd.DataFrame, dataset: Dataset) -> tuple[int, int, int]:
    """Return the numbers of batches, labels and unlabelled cells."""
    keys = filter(None, [dataset.batch_key, dataset.label_key, dataset.pseudotime_key])
    absent = [unknown_name("obs column", key, obs.columns) for key in keys if key not in obs]
    require(not absent, " ".join(absent))
    batches, labels = batches_of(obs, dataset.batch_key), labels_of(obs, dataset.label_key)
    require(
        len(labels.names) > 1,
        f"The label column {dataset.label_key!r} has fewer than two cell types, so nothing can "
        "show whether biology was kept.",
    )
    most = min(MOST_GROUPS, len(obs) // 2)
    for key, groups in (dataset.batch_key, batches), (dataset.label_key, labels):
        require(
            len(groups.names) <= most,
            f"The column {key!r} has {len(groups.names)} different values in {len(obs)} cells, and "
            f"the limit is {most}. Does it hold barcodes or measurements?",
        )
    if dataset.pseudotime_key:
        numbers_of(obs, dataset.pseudotime_key)
    return len(batches.names), len(labels.names), int((labels.codes < 0).sum())


def _genes(h5: h5py.File, place: str) -> pd.Index:
    return _unique(read_elem(h5["raw/var" if place == "raw/X" else "var"]).index)


def _unique(names: pd.Index) -> pd.Index:
    return make_index_unique(names.astype(str).rename(None))
