"""Reading a table of cell metadata, and finding each cell's row in it."""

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
# A column is taken to hold no cell names if this many of its first rows have none.
ROWS_TO_TRY = 1000


def read_table(path: Path) -> pd.DataFrame:
    """Read a text or Excel table. Every value is text, so that the donors 01 and 1 stay apart."""
    options = {"dtype": str, "keep_default_na": False, "na_values": MISSING}
    try:
        if path.suffix.lower() == ".xlsx":
            table = pd.read_excel(path, **options)
        else:
            with smart_open.open(path, "rb") as file:
                text = charset_normalizer.from_bytes(file.read(), cp_isolation=ENCODINGS).best()
            require(text is not None, "save it as UTF-8 text")
            lines = StringIO(str(text), newline=None)  # accepts any system's line endings
            table = pd.read_csv(lines, sep=None, engine="python", **options)
    except Exception as error:  # each reader has errors of its own
        raise InputError(f"{path} cannot be read as a table: {error}.") from None
    if not isinstance(table.index, pd.RangeIndex):  # R writes no heading over its row names
        table = table.reset_index()
    table = table.rename(columns=lambda name: str(name).strip()).dropna(how="all")
    return table.apply(lambda column: column.str.strip()).reset_index(drop=True)


def rows_of_cells(
    table: pd.DataFrame, cell_names: pd.Index, file_names: pd.Series
) -> NDArray[np.intp]:
    """Return each cell's row in the metadata table, or -1 if it has none.

    Of the ways in which the table might name the cells, the one that finds the most is used.
    `file_names` gives each cell's file.
    """
    best_rows = np.full(len(cell_names), -1)
    for in_table, in_data in _candidate_names(table, cell_names, file_names):
        if in_table.is_unique and in_data.is_unique:
            rows = in_table.get_indexer(in_data)
            if (rows >= 0).sum() > (best_rows >= 0).sum():
                best_rows = rows

    first_row = table.head(1).to_numpy().ravel()[:4].tolist()
    message = (
        "No column of the metadata names each cell once. The data's cells are like "
        f"{cell_names[0]!r}, and the table's first row is {first_row}."
    )
    if not cell_names.is_unique:
        message += " Name them FILE_BARCODE, or add a column of file names."
    require((best_rows >= 0).any(), message)
    return best_rows


def _candidate_names(
    table: pd.DataFrame, cell_names: pd.Index, file_names: pd.Series
) -> Iterator[tuple[pd.Index, pd.Index]]:
    """Yield the names of the table's rows and of the data's cells, in each way that might match.

    Barcodes repeat between files, so a row may name its file too: joined to the barcode, or in a
    column of its own.
    """
    files = pd.Index(file_names.to_numpy(dtype=object))
    spellings = [cell_names]
    if files.nunique() > 1:
        for separator in "_", "-":
            spellings += [files + separator + cell_names, cell_names + separator + files]
    file_columns = [key for key in table if table[key].isin(files.unique()).all()]

    for key in table:
        values = pd.Index(table[key].fillna(""))
        first_values = values[:ROWS_TO_TRY]
        for spelling in spellings:
            if first_values.isin(spelling).any():
                yield values, spelling
        if first_values.isin(cell_names).any():
            for file_column in file_columns:
                yield pd.Index(table[file_column]) + "_" + values, files + "_" + cell_names
