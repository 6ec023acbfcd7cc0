"""A table of cell metadata, and which of its rows belongs to which cell."""

from collections.abc import Iterator
from io import StringIO
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import smart_open
from numpy.typing import NDArray

from scibflow.core.errors import InputError, require

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MISSING = ["", "NA", "NaN", "nan", "#N/A"]


def read_table(path: Path) -> pd.DataFrame:
    """Read every cell as text, so that the donors 01 and 1 stay apart."""
    options = {"dtype": str, "keep_default_na": False, "na_values": MISSING}
    try:
        if path.suffix.lower() == ".xlsx":
            table = pd.read_excel(path, **options)
        else:
            with smart_open.open(path, "rb") as file:
                text = charset_normalizer.from_bytes(file.read(), cp_isolation=ENCODINGS).best()
            require(text is not None, "save it as UTF-8 text")
            table = pd.read_csv(StringIO(str(text), None), sep=None, engine="python", **options)
    except Exception as error:  # each reader has errors of its own
        raise InputError(f"{path} cannot be read as a table: {error}.") from None
    if not isinstance(table.index, pd.RangeIndex):  # R writes no heading over its row names
        table = table.reset_index()
    table = table.rename(columns=lambda name: str(name).strip()).dropna(how="all")
    return table.apply(lambda column: column.str.strip()).reset_index(drop=True)


def rows_of_cells(table: pd.DataFrame, cells: pd.Index, files: pd.Series) -> NDArray[np.intp]:
    """Return each cell's row, or -1. Barcodes repeat between files, so a row may name its file."""
    best = np.full(len(cells), -1)
    for in_table, in_data in _spellings(table, cells, files):
        if in_table.is_unique and in_data.is_unique:
            rows = in_table.get_indexer(in_data)
            best = rows if (rows >= 0).sum() > (best >= 0).sum() else best
    require(
        (best >= 0).any(),
        f"No column of the metadata names each cell once. The data's cells are like {cells[0]!r}, "
        f"and the table's first row is {table.head(1).to_numpy().ravel()[:4].tolist()}."
        + " Name them FILE_BARCODE, or add a column of file names."
        * (not cells.is_unique),
    )
    return best


def _spellings(
    table: pd.DataFrame, cells: pd.Index, files: pd.Series
) -> Iterator[tuple[pd.Index, pd.Index]]:
    names = pd.Index(files.to_numpy(dtype=object))
    forms = [cells]
    if names.nunique() > 1:
        forms += [form for mark in "_-" for form in (names + mark + cells, cells + mark + names)]
    file_columns = [key for key in table if table[key].isin(names.unique()).all()]
    for key in table:
        values = pd.Index(table[key].fillna(""))
        yield from ((values, form) for form in forms if values[:1000].isin(form).any())
        if values[:1000].isin(cells).any():
            yield from (
                (pd.Index(table[f]) + "_" + values, names + "_" + cells) for f in file_columns
            )
