"""Which of a file's matrices hold counts or log values, judged from a sample of each."""

from functools import cache
from typing import Any

import h5py
import numpy as np
from anndata.io import sparse_dataset

from scibflow.errors import InputError, require, require_choice
from scibflow.pipeline.config import Dataset
from scibflow.slots import LARGEST_LOG_VALUE

COUNTS, LINEAR, LOG = "counts", "depth-normalised values", "log-normalised values"
FRACTIONAL = "fractional counts"
SCALED = "z-scored or other negative values"
AMBIGUOUS = "small numbers, most of them whole, which could be counts or logarithms"

SAMPLE_BLOCKS, VALUES_PER_BLOCK, SAMPLE_ROWS = 10, 1_000_000, 200


def choose_matrices(h5: h5py.File, dataset: Dataset) -> tuple[str, str, str | None]:
    """Return the matrix to integrate, what it holds, and the matrix of counts if there is one."""
    places = {
        f"layers/{name}" if name in ("X", "raw") else name: f"layers/{name}"
        for name in h5.get("layers", ())
    }
    places |= {name: path for name, path in [("X", "X"), ("raw", "raw/X")] if _is_matrix(h5, path)}
    kind_of = cache(lambda path: _kind(h5[path]))

    def find(setting: str, kinds: set[str], if_named: set[str], *hints: str) -> str | None:
        if setting == "none":
            return None
        if setting != "auto":
            setting = setting if setting in places else setting.removeprefix("layers/")
            require_choice("matrix or layer", setting, places)
            kind = kind_of(places[setting])
            require(kind in kinds | if_named, f"{setting} holds {kind}, not what the config says.")
            return places[setting]
        # Other layers, such as spliced counts or a method's output, are never guessed at.
        layers = sorted((n for n in places if any(hint in n.lower() for hint in hints)), key=len)
        layers = [name for name in layers if "spliced" not in name.lower()]
        # Fractions in X may be what normalising made of a layer's counts.
        order = [*layers, "X", "raw"] if kinds == {FRACTIONAL} else ["X", *layers, "raw"]
        paths = [places[name] for name in order if name in places]
        return next((path for path in paths if kind_of(path) in kinds), None)

    if dataset.assay == "cytof":
        source, holds, counts = (
            find(dataset.lognorm, {COUNTS, FRACTIONAL, LINEAR, LOG, SCALED}, set()),
            LOG,
            None,
        )
    else:
        named, hints = {FRACTIONAL, LINEAR, AMBIGUOUS}, ("count", "umi", "raw")
        counts = find(dataset.counts, {COUNTS}, named, *hints)
        counts = counts or find(dataset.counts, {FRACTIONAL}, named, *hints)
        logs = {LOG} if dataset.assay == "rna" else {LOG, SCALED}
        source, holds = find(dataset.lognorm, logs, {SCALED, AMBIGUOUS}, "log", "norm", "data"), LOG
        # Counts win over log values that had to be looked for.
        doubtful = dataset.lognorm == "auto" and source != "X"
        if counts and (source is None or doubtful):
            source, holds = counts, COUNTS
        elif source is None:
            source, holds = find("auto", {LINEAR}, set()), LINEAR

    if source is None:
        found = "; ".join(f"{name} holds {kind_of(path)}" for name, path in places.items())
        raise InputError(
            f"Found neither counts nor log-normalised values ({found or 'there is no matrix'}). "
            "Name the place of either (X, raw or a layer) with `counts:` or `lognorm:`, or go back "
            "to the file that has the counts."
        )
    return source, holds, counts


def stored_values(matrix: Any) -> h5py.Dataset:
    return matrix if isinstance(matrix, h5py.Dataset) else matrix["data"]


def _kind(matrix: Any) -> str:
    stored = stored_values(matrix)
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
    whole = np.mean(values == values.round())
    if whole == 1:
        return COUNTS
    rows = (matrix if isinstance(matrix, h5py.Dataset) else sparse_dataset(matrix))[:SAMPLE_ROWS]
    totals = np.asarray(rows.sum(axis=1, dtype=float)).ravel()
    totals = totals[totals > 0]
    if len(totals) > 1 and np.ptp(totals) < 1e-3 * totals.mean():
        return LINEAR
    if values.max() > LARGEST_LOG_VALUE:
        return FRACTIONAL
    return AMBIGUOUS if whole > 0.5 else LOG


def _is_matrix(h5: h5py.File, path: str) -> bool:
    return path in h5 and h5[path].attrs.get("encoding-type") != "null"
