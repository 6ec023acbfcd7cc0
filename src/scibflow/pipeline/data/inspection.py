"""Checking a dataset, from its metadata and a sample of its values."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from scibflow.core.errors import InputError, require
from scibflow.pipeline.data import cells as cell_table
from scibflow.pipeline.data.formats import OpenedFile, shared_genes, unique
from scibflow.pipeline.data.matrices import COUNTS, MatrixChoice, choose_matrices, stored_values
from scibflow.pipeline.data.metadata import read_table, rows_of_cells
from scibflow.pipeline.data.sources import parts, simulated
from scibflow.pipeline.records.task import DatasetSummary, InputFiles
from scibflow.pipeline.settings.dataset import FILE_COLUMN, Dataset


class _Seen(NamedTuple):
    obs: pd.DataFrame
    genes: pd.Index
    n_values: int
    chosen: MatrixChoice
    embeddings: dict[str, int]


def inspect(
    dataset: Dataset, files: InputFiles, columns: Iterable[str]
) -> tuple[DatasetSummary, pd.DataFrame]:
    """Return its summary, and the table of the cells to use, with each one's `row` in the files."""
    seen = _look(dataset, files)
    first, notes = next(iter(seen.values())), list[str]()
    genes = _checked_shared_genes(seen, notes)
    obs = _all_cells(seen, files, dataset, notes)
    if not dataset.batch_key and len(seen) > 1:
        dataset = dataset.model_copy(update={"batch_key": [FILE_COLUMN]})
    cells = cell_table.annotate(obs.reset_index(drop=True), dataset, columns)
    cells = cells.assign(row=obs.index.get_level_values("row")).set_axis(obs.index.droplevel("row"))
    if dataset.max_cells and len(cells) > dataset.max_cells:
        notes.append(f"This is a pilot on {dataset.max_cells:,} of {len(cells):,} cells.")
        cells = cells[
            cell_table.pilot(cells, next(iter(dataset.label_key), None), dataset.max_cells)
        ]

    counts = {"": _count_cells(cells["batch"], pd.Series("", cells.index))}
    for key in filter(None, [*dataset.label_key, dataset.condition_key]):
        counts[key] = _count_cells(cells["batch"], cells[cell_table.stored_name(key)])
    n_values = sum(part.n_values for part in seen.values())
    share = len(cells) / sum(len(part.obs) for part in seen.values())
    summary = DatasetSummary(
        n_cells=len(cells),
        n_genes=len(genes),
        n_values=round(n_values * share),
        found=str(first.chosen),
        has_counts=all(part.chosen.counts for part in seen.values()),
        counts=counts,
        embeddings={
            key: width
            for key, width in first.embeddings.items()
            if all(part.embeddings.get(key) == width for part in seen.values())
        },
        notes=notes,
    )
    return summary, cells


def _look(dataset: Dataset, files: InputFiles) -> dict[str, _Seen]:
    if design := dataset.simulate:
        obs = simulated(design, n_genes=2).obs  # the cells are drawn before the genes
        n_values = round(design.n_cells * min(design.n_genes, design.depth))
        return {
            "": _Seen(
                obs, pd.RangeIndex(design.n_genes), n_values, MatrixChoice("X", COUNTS, "X"), {}
            )
        }
    seen = {}
    for name, part in parts(dataset, files):
        try:
            seen[name] = _describe(part, choose_matrices(part, dataset))
        except InputError as error:
            raise InputError(f"{name}: {error}" if len(files.parts) > 1 else error) from None
    kinds = {part.chosen.holds: name for name, part in seen.items()}
    require(
        len(kinds) == 1,
        f"The files differ: {'; '.join(f'{name} has {kind}' for kind, name in kinds.items())}. "
        "If each has counts too, add `lognorm: none`.",
    )
    return seen


def _describe(part: OpenedFile, chosen: MatrixChoice) -> _Seen:
    stored = stored_values(part.matrices[chosen.source])
    # Only a dense matrix's non-zero values are kept.
    density = np.mean(stored[:200] != 0) if len(stored.shape) == 2 else 1
    widths = {key: int(v.shape[1]) for key, v in part.obsm.items() if len(np.shape(v)) == 2}
    n_values = int(np.prod(stored.shape) * density)
    return _Seen(part.obs, part.genes_of(chosen.source), n_values, chosen, widths)


def _checked_shared_genes(seen: dict[str, _Seen], notes: list[str]) -> pd.Index:
    each = [part.genes for part in seen.values()]
    genes = shared_genes(each)
    n_any = len(reduce(pd.Index.union, each))
    examples = "; ".join(f"{name} has {part.genes[0]!r}" for name, part in list(seen.items())[:4])
    require(
        len(genes) >= max(2, min(map(len, each)) // 10),
        f"Only {len(genes)} genes are in every file ({examples}). Name the genes in one way.",
    )
    if len(genes) < n_any:
        notes.append(f"{n_any - len(genes):,} of {n_any:,} genes are not in every file: left out.")
    return genes


def _all_cells(
    seen: dict[str, _Seen], files: InputFiles, dataset: Dataset, notes: list[str]
) -> pd.DataFrame:
    """Join the parts' `obs` and the metadata, indexed by unique name and by row."""
    obs = pd.concat([part.obs for part in seen.values()])
    names = pd.Index(obs.index.astype(str), dtype=object)
    file = pd.Series(np.repeat(list(seen), [len(part.obs) for part in seen.values()]), dtype=object)
    obs, kept = obs.reset_index(drop=True), np.ones(len(obs), bool)
    if len(seen) > 1:
        obs[FILE_COLUMN] = file
    if files.metadata:
        table = read_table(files.metadata)
        rows = rows_of_cells(table, names, file)
        obs[list(table)], kept = table.reindex(rows).reset_index(drop=True), rows >= 0
        if (key := dataset.pseudotime_key) in table:
            obs[key] = _as_numbers(obs[key])
        if not kept.all():
            notes.append(f"{(~kept).sum():,} cells are not in {files.metadata.name}: left out.")
    if not names.is_unique:
        notes.append(f"{names.duplicated().sum():,} repeated cell names were made unique.")
        names = names if len(seen) == 1 else pd.Index(file) + "_" + names
    index = pd.MultiIndex.from_arrays([unique(names), np.arange(len(obs))], names=[None, "row"])
    return obs.set_axis(index)[kept]


def _as_numbers(texts: pd.Series) -> pd.Series:
    """Read decimal commas too; leave what is not numeric to be refused by name."""
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    return numbers if numbers.count() == texts.count() else texts


def _count_cells(batches: pd.Series, values: pd.Series) -> list[tuple[str, str, int]]:
    sizes = batches.groupby([batches, values.astype(object).fillna("")], observed=True).size()
    return [(batch, value, int(size)) for (batch, value), size in sizes.items()]
