"""Which of a file's matrices hold counts or log values, judged from a sample of each."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scibflow.core.errors import InputError, require, require_choice
from scibflow.core.slots import LARGEST_LOG_VALUE
from scibflow.pipeline.data.formats import OpenedFile
from scibflow.pipeline.settings.dataset import Dataset

# The kinds of values that a matrix may hold, in the words that messages use.
COUNTS = "counts"
FRACTIONAL = "fractional counts"
LINEAR = "depth-normalised values"
LOG = "log-normalised values"
SCALED = "z-scored or other negative values"
AMBIGUOUS = "small numbers, most of them whole, which could be counts or logarithms"

# A layer is tried unasked only if its name contains one of these.
COUNT_LAYER_HINTS = ("count", "umi", "raw")
LOG_LAYER_HINTS = ("log", "norm", "data")

# The size of the samples from which a matrix is judged.
SAMPLE_BLOCKS = 10
VALUES_PER_BLOCK = 1_000_000
SAMPLE_ROWS = 200
# Cells were normalised to one depth if their totals differ by less than this share.
EQUAL_TOTALS_WITHIN = 1e-3


class MatrixChoice(NamedTuple):
    """Which of a file's matrices are read.

    Attributes
    ----------
    source
        The name of the matrix to integrate.
    holds
        The kind of its values: `COUNTS`, `LINEAR` or `LOG`.
    counts
        The name of the matrix of counts, which may be the source; None if there is none.
    """

    source: str
    holds: str
    counts: str | None

    def __str__(self) -> str:
        others = "" if self.counts == self.source else f"; counts: {self.counts or 'none'}"
        return f"{self.source} holds {self.holds}{others}"


class _MatrixFinder:
    """Finds a file's matrices by the kind of values that they hold, sampling each at most once."""

    def __init__(self, matrices: dict[str, Any]) -> None:
        self.matrices = matrices
        self._kinds: dict[str, str] = {}

    def kind_of(self, name: str) -> str:
        if name not in self._kinds:
            self._kinds[name] = _kind_of_matrix(self.matrices[name])
        return self._kinds[name]

    def find(
        self,
        setting: str,
        kinds: set[str],
        *,
        also_if_named: Collection[str] = (),
        layer_hints: Collection[str] = (),
    ) -> str | None:
        """Return the name of a matrix that holds one of the `kinds`, or None.

        The config's `setting` is `none`, a matrix's name, or `auto`. A named matrix may hold one of
        the kinds `also_if_named`. `auto` tries X, raw, and the layers that match `layer_hints`.
        """
        if setting == "none":
            return None
        if setting != "auto":
            return self._checked_name(setting, kinds.union(also_if_named))
        layers = self._layers_named_like(layer_hints)
        # Fractions in X may be what normalising made of a layer's counts.
        candidates = [*layers, "X", "raw"] if kinds == {FRACTIONAL} else ["X", *layers, "raw"]
        for name in candidates:
            if name in self.matrices and self.kind_of(name) in kinds:
                return name
        return None

    def _checked_name(self, setting: str, kinds: set[str]) -> str:
        """Return the matrix that the config names, or refuse if it holds none of the `kinds`."""
        name = setting if setting in self.matrices else setting.removeprefix("layers/")
        require_choice("matrix or layer", name, self.matrices)
        kind = self.kind_of(name)
        require(kind in kinds, f"{name} holds {kind}, not what the config says.")
        return name

    def _layers_named_like(self, hints: Collection[str]) -> list[str]:
        """Return the layers whose names contain one of the hints, the shortest name first."""
        # Other layers, such as spliced counts or a method's output, are never guessed at.
        layers = [
            name
            for name in self.matrices
            if name != "raw"
            and "spliced" not in name.lower()
            and any(hint in name.lower() for hint in hints)
        ]
        return sorted(layers, key=len)


def choose_matrices(file: OpenedFile, dataset: Dataset) -> MatrixChoice:
    """Choose a file's matrix to integrate and its counts, in the order that docs/data.md gives."""
    finder = _MatrixFinder(file.matrices)
    if dataset.assay == "cytof":
        # Intensities of any kind are only z-scored, so they are treated as log values.
        source = finder.find(dataset.lognorm, {COUNTS, FRACTIONAL, LINEAR, LOG, SCALED})
        holds = LOG
        counts = None
    else:
        counts = _find_counts(finder, dataset)
        source, holds = _find_source(finder, dataset, counts)

    if source is None:
        found = "; ".join(f"{name} holds {finder.kind_of(name)}" for name in file.matrices)
        raise InputError(
            f"Found neither counts nor log-normalised values ({found or 'there is no matrix'}). "
            "Name the place of either (X, raw or a layer) with `counts:` or `lognorm:`, or go back "
            "to the file that has the counts."
        )
    if counts and not file.genes_of(source).isin(file.genes_of(counts)).all():
        require(dataset.counts == "auto", f"{counts} lacks some of the genes of {source}.")
        counts = None
    return MatrixChoice(source, holds, counts)


def _find_counts(finder: _MatrixFinder, dataset: Dataset) -> str | None:
    """Return the name of the matrix of counts, if any. Whole counts win over fractional ones."""
    for kind in COUNTS, FRACTIONAL:
        name = finder.find(
            dataset.counts,
            {kind},
            also_if_named={FRACTIONAL, LINEAR, AMBIGUOUS},
            layer_hints=COUNT_LAYER_HINTS,
        )
        if name:
            return name
    return None


def _find_source(
    finder: _MatrixFinder, dataset: Dataset, counts: str | None
) -> tuple[str | None, str]:
    """Return the name of the matrix to integrate, if any, and the kind of its values."""
    # The centred log-ratios of antibodies may be negative.
    log_kinds = {LOG} if dataset.assay == "rna" else {LOG, SCALED}
    lognorm = finder.find(
        dataset.lognorm, log_kinds, also_if_named={SCALED, AMBIGUOUS}, layer_hints=LOG_LAYER_HINTS
    )
    # Counts win over log values that had to be looked for.
    is_guess = dataset.lognorm == "auto" and lognorm != "X"
    if counts and (lognorm is None or is_guess):
        return counts, COUNTS
    if lognorm is not None:
        return lognorm, LOG
    return finder.find("auto", {LINEAR}), LINEAR


def stored_values(matrix: Any) -> Any:
    """Return the array of a matrix's values, which stays on disk if the matrix is there."""
    if sparse.issparse(matrix):
        return matrix.data
    return matrix.group["data"] if hasattr(matrix, "group") else matrix


def kind_of_values(values: NDArray[Any]) -> str:
    """Say what kind of values these are, or what is wrong with them."""
    values = values[values != 0]
    if not len(values):
        return "only zeros"
    if not np.isfinite(values).all():
        return "NaN" if np.isnan(values).any() else "infinity"
    if values.min() < 0:
        return SCALED
    share_whole = np.mean(values == values.round())
    if share_whole == 1:
        return COUNTS
    if values.max() > LARGEST_LOG_VALUE:
        return FRACTIONAL
    return AMBIGUOUS if share_whole > 0.5 else LOG


def _kind_of_matrix(matrix: Any) -> str:
    """Say what kind of values a matrix holds, from a sample of its values and its cells' totals."""
    kind = kind_of_values(_sample_values(matrix))
    if kind in (FRACTIONAL, AMBIGUOUS, LOG) and _has_equal_totals(matrix):
        return LINEAR
    return kind


def _sample_values(matrix: Any) -> NDArray[Any]:
    """Read blocks of values spread evenly through the matrix, or all the values of a small one."""
    stored = stored_values(matrix)
    # A dense matrix is sliced by row, and a sparse one's flat array by value.
    values_per_row = int(np.prod(stored.shape[1:]) or 1)
    block_length = max(1, VALUES_PER_BLOCK // values_per_row)
    spacing = max(block_length, stored.shape[0] // SAMPLE_BLOCKS)
    starts = range(0, stored.shape[0], spacing)
    blocks = [stored[start : start + block_length].ravel() for start in starts]
    return np.concatenate([[], *blocks])  # a matrix of zeros may have no blocks


def _has_equal_totals(matrix: Any) -> bool:
    """Whether the first cells' values all sum to the same, as counts per million do."""
    totals = np.asarray(matrix[:SAMPLE_ROWS].sum(axis=1, dtype=float)).ravel()
    totals = totals[totals > 0]
    return len(totals) > 1 and np.ptp(totals) < EQUAL_TOTALS_WITHIN * totals.mean()
