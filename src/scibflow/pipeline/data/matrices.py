"""Which of a file's matrices hold counts or log values, judged from a sample of each."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scibflow.core.errors import InputError, require, require_choice
from scibflow.core.slots import LARGEST_LOG_VALUE
from scibflow.pipeline.data.formats import OpenedFile
from scibflow.pipeline.settings.dataset import Dataset

COUNTS, LINEAR, LOG = "counts", "depth-normalised values", "log-normalised values"
FRACTIONAL = "fractional counts"
SCALED = "z-scored or other negative values"
AMBIGUOUS = "small numbers, most of them whole, which could be counts or logarithms"

SAMPLE_BLOCKS, VALUES_PER_BLOCK, SAMPLE_ROWS = 10, 1_000_000, 200


class MatrixChoice(NamedTuple):
    """The matrix to integrate, what it holds, and the matrix of counts if there is one."""

    source: str
    holds: str
    counts: str | None

    def __str__(self) -> str:
        others = "" if self.counts == self.source else f"; counts: {self.counts or 'none'}"
        return f"{self.source} holds {self.holds}{others}"


def choose_matrices(part: OpenedFile, dataset: Dataset) -> MatrixChoice:
    places = part.matrices
    kind_of = cache(lambda name: _kind(places[name]))

    def find(setting: str, kinds: set[str], if_named: set[str], *hints: str) -> str | None:
        if setting == "none":
            return None
        if setting != "auto":
            setting = setting if setting in places else setting.removeprefix("layers/")
            require_choice("matrix or layer", setting, places)
            kind = kind_of(setting)
            require(kind in kinds | if_named, f"{setting} holds {kind}, not what the config says.")
            return setting
        # Other layers, such as spliced counts or a method's output, are never guessed at.
        layers = [n for n in places if n != "raw" and any(hint in n.lower() for hint in hints)]
        layers = [name for name in sorted(layers, key=len) if "spliced" not in name.lower()]
        # Fractions in X may be what normalising made of a layer's counts.
        order = [*layers, "X", "raw"] if kinds == {FRACTIONAL} else ["X", *layers, "raw"]
        return next((name for name in order if name in places and kind_of(name) in kinds), None)

    if dataset.assay == "cytof":
        source = find(dataset.lognorm, {COUNTS, FRACTIONAL, LINEAR, LOG, SCALED}, set())
        holds, counts = LOG, None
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
        found = "; ".join(f"{name} holds {kind_of(name)}" for name in places)
        raise InputError(
            f"Found neither counts nor log-normalised values ({found or 'there is no matrix'}). "
            "Name the place of either (X, raw or a layer) with `counts:` or `lognorm:`, or go back "
            "to the file that has the counts."
        )
    if counts and not part.genes_of(source).isin(part.genes_of(counts)).all():
        require(dataset.counts == "auto", f"{counts} lacks some of the genes of {source}.")
        counts = None
    return MatrixChoice(source, holds, counts)


def stored_values(matrix: Any) -> Any:
    """Return the array of a matrix's values, which stays on disk if the matrix is there."""
    if sparse.issparse(matrix):
        return matrix.data
    return matrix.group["data"] if hasattr(matrix, "group") else matrix


def kind_of_values(values: NDArray[Any]) -> str:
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
    if values.max() > LARGEST_LOG_VALUE:
        return FRACTIONAL
    return AMBIGUOUS if whole > 0.5 else LOG


def _kind(matrix: Any) -> str:
    stored = stored_values(matrix)
    step = max(1, VALUES_PER_BLOCK // int(np.prod(stored.shape[1:]) or 1))
    starts = range(0, stored.shape[0], max(step, stored.shape[0] // SAMPLE_BLOCKS))
    kind = kind_of_values(np.concatenate([[], *(stored[s : s + step].ravel() for s in starts)]))
    if kind in (FRACTIONAL, AMBIGUOUS, LOG):
        totals = np.asarray(matrix[:SAMPLE_ROWS].sum(axis=1, dtype=float)).ravel()
        totals = totals[totals > 0]
        if len(totals) > 1 and np.ptp(totals) < 1e-3 * totals.mean():
            return LINEAR
    return kind
