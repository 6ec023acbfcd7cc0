"""Finding well-known genes among human or mouse symbols or Ensembl ids."""

from importlib.resources import files

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def cell_cycle_genes(names: pd.Index) -> dict[str, NDArray[np.bool_]]:
    """Return a mask over the gene names for each cell-cycle phase, "S" and "G2/M"."""
    with files("scibflow.core").joinpath("cell_cycle_genes.tsv").open() as file:
        table = pd.read_table(file, comment="#")
    # Mouse symbols match in upper case, and Ensembl ids without their version.
    plain = names.str.upper().str.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
    return {
        str(phase): plain.isin(" ".join(genes).split())
        for phase, genes in table.groupby("phase", sort=False)["names"]
    }


def mitochondrial_or_ribosomal(names: pd.Index) -> NDArray[np.bool_]:
    """Return a mask of the mitochondrial and ribosomal protein genes, known by their symbols.

    Kinases such as RPS6KA1 are not ribosomal.
    """
    pattern = r"MT-.+|RP[LS]\d+[AXY]?L?\d?|RPLP\d|RPSA"
    return np.asarray(names.str.fullmatch(pattern, case=False), dtype=bool)
