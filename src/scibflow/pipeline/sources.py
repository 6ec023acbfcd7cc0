"""A user's file: what its matrices hold, and reading the ones that we need. It is never written."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset
from anndata.utils import make_index_unique

from scibflow.datasets import simulate
from scibflow.errors import InputError, require, unknown_name
from scibflow.pipeline.config import Dataset
from scibflow.pipeline.records import Facts
from scibflow.slots import LARGEST_LOG_VALUE, batches_of, labels_of, pseudotime_of

COUNTS, LINEAR, LOG = "counts", "depth-normalised values", "log-normalised values"
SCALED = "z-scored or other negative values"

MOST_GROUPS = 10_000
SAMPLE_BLOCKS, VALUES_PER_BLOCK, SAMPLE_ROWS = 10, 1_000_000, 200


def inspect(dataset: Dataset, file: Path | None) -> Facts:
    """Check a dataset from its metadata and a sample of its values."""
    if size := dataset.simulate:
        _check_obs(pd.DataFrame({"batch": [0, 0, 1, 1], "cell_type": [0, 1, 0, 1]}), dataset)
        shape = size.n_cells, size.n_genes, size.n_cells * size.n_genes
        return Facts(*shape, size.n_batches, size.n_types, 0, "X", COUNTS, "X")
    with _opened(file) as h5:
        obs = read_elem(h5["obs"])
        groups = _check_obs(obs, dataset)
        source, holds, counts = _choose_matrices(h5, dataset)
        shape = len(obs), len(_genes(h5, source)), int(_stored(h5[source]).size)
    return Facts(*shape, *groups, source, holds, counts)


def load(dataset: Dataset, file: Path | None, facts: Facts) -> AnnData:
    """Return the source matrix in `X`, and any other matrix of counts in `layers["counts"]`."""
    if dataset.simulate:
        size = dataset.simulate.model_dump()
        return simulate(rng=size.pop("seed"), **size)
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
        pseudotime_of(obs, dataset.pseudotime_key)
    return len(batches.names), len(labels.names), int((labels.codes < 0).sum())


def _choose_matrices(h5: h5py.File, dataset: Dataset) -> tuple[str, str, str | None]:
    """Return the matrix to integrate, what it holds, and the matrix of counts if there is one."""
    places = {name: f"layers/{name}" for name in h5.get("layers", ())}
    places |= {name: path for name, path in [("X", "X"), ("raw", "raw/X")] if _is_matrix(h5, path)}
    kind_of = cache(lambda path: _kind(h5[path]))

    def find(setting: str, kinds: set[str], hints: tuple[str, ...]) -> str | None:
        if setting == "none":
            return None
        if setting != "auto":
            require(setting in places, unknown_name("matrix or layer", setting, places))
            kind = kind_of(places[setting])
            wrong = kind not in (COUNTS, LINEAR, LOG) and (kind != SCALED or dataset.assay == "rna")
            require(not wrong, f"{setting} holds {kind}.")
            return places[setting]
        # Other layers, such as spliced counts or a method's output, are never guessed at.
        layers = sorted((n for n in places if any(hint in n.lower() for hint in hints)), key=len)
        layers = [name for name in layers if "spliced" not in name.lower()]
        paths = [places[name] for name in ["X", *layers, "raw"] if name in places]
        return next((path for path in paths if kind_of(path) in kinds), None)

    if dataset.assay == "cytof":
        source = find(dataset.lognorm, {COUNTS, LINEAR, LOG, SCALED}, ())
        counts, holds = None, LOG
    else:
        counts = find(dataset.counts, {COUNTS}, ("count", "umi", "raw"))
        log_kinds = {LOG} if dataset.assay == "rna" else {LOG, SCALED}
        source, holds = find(dataset.lognorm, log_kinds, ("log", "norm", "data")), LOG
        # Counts win over log values that had to be looked for, or that are the counts themselves.
        if counts and dataset.lognorm == "auto" and (source != "X" or counts == "X"):
            source = None
        if source is None:
            source, holds = (counts, COUNTS) if counts else (find("auto", {LINEAR}, ()), LINEAR)

    if source is None:
        found = "; ".join(f"{name} holds {kind_of(path)}" for name, path in places.items())
        raise InputError(
            f"Found neither counts nor log-normalised values ({found or 'there is no matrix'}). "
            "If the counts are in a layer or in raw, name it with `counts:`; otherwise go back to "
            "the file from before scaling."
        )
    if counts and not _genes(h5, source).isin(_genes(h5, counts)).all():
        source, holds = counts, COUNTS
    return source, holds, counts


def _kind(matrix: Any) -> str:
    stored = _stored(matrix)
    step = max(1, VALUES_PER_BLOCK // int(np.prod(stored.shape[1:]) or 1))
    starts = range(0, len(stored), max(step, len(stored) // SAMPLE_BLOCKS))
    values = np.concatenate([[], *(stored[start : start + step].ravel() for start in starts)])
    values = values[values != 0]
    if not len(values):
        return "only zeros"
    if not np.isfinite(values).all():
        return "NaN" if np.isnan(values).any() else "infinity"
    if values.min() < 0:
        return SCALED
    if np.mean(values == values.round()) > 0.5:
        return COUNTS
    rows = (matrix if isinstance(matrix, h5py.Dataset) else sparse_dataset(matrix))[:SAMPLE_ROWS]
    totals = np.asarray(rows.sum(axis=1, dtype=float)).ravel()
    totals = totals[totals > 0]
    if len(totals) > 1 and np.ptp(totals) < 1e-3 * totals.mean():
        return LINEAR
    return COUNTS if values.max() > LARGEST_LOG_VALUE else LOG


def _is_matrix(h5: h5py.File, path: str) -> bool:
    return path in h5 and h5[path].attrs.get("encoding-type") != "null"


def _stored(matrix: Any) -> h5py.Dataset:
    return matrix if isinstance(matrix, h5py.Dataset) else matrix["data"]


def _genes(h5: h5py.File, place: str) -> pd.Index:
    return _unique(read_elem(h5["raw/var" if place == "raw/X" else "var"]).index)


def _unique(names: pd.Index) -> pd.Index:
    return make_index_unique(names.astype(str).rename(None))
