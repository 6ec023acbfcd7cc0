"""Opening an `.h5ad`, `.zarr` or 10x file; its matrices stay on disk if the format allows."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset
from anndata.utils import make_index_unique
from scipy import sparse
from scipy.io import mmread

from scibflow.core.errors import InputError, require


@dataclass
class OpenedFile:
    """The contents of a data file, in one form whatever its format.

    Attributes
    ----------
    obs
        The cells' annotations.
    genes, raw_genes
        The genes of `X` and the layers, and those of `raw`. Names may repeat.
    matrices
        The matrices, by the name that a config gives them: X, raw, or a layer's.
    obsm
        The cells' embeddings.
    """

    obs: pd.DataFrame
    genes: pd.Index
    raw_genes: pd.Index
    matrices: dict[str, Any]
    obsm: Mapping[str, Any]

    def genes_of(self, matrix: str) -> pd.Index:
        """Return the genes of the matrix of that name, with repeated names made unique."""
        return unique_names(self.raw_genes if matrix == "raw" else self.genes)

    @classmethod
    def of(cls, adata: AnnData) -> "OpenedFile":
        """Wrap an AnnData that is already in memory."""
        raw = adata.raw
        return cls(
            obs=adata.obs,
            genes=adata.var_names,
            raw_genes=adata.var_names if raw is None else raw.var_names,
            matrices=_name_matrices(adata.X, None if raw is None else raw.X, adata.layers),
            obsm=adata.obsm,
        )


def unique_names(names: pd.Index) -> pd.Index:
    """Return the names as text, with a number added to each repeat."""
    return make_index_unique(pd.Index(names.astype(str), dtype=object).rename(None))


def shared_genes(of_each_file: Iterable[pd.Index]) -> pd.Index:
    """Return the genes that every file has, in the first file's order."""
    return reduce(lambda shared, genes: shared.intersection(genes, sort=False), of_each_file)


@contextmanager
def opened(path: Path, assay: str) -> Iterator[OpenedFile]:
    """Open a data file for the length of a `with` block, or say why it cannot be read."""
    require(
        path.suffix.lower() not in (".rds", ".rdata", ".qs", ".h5seurat"),
        f"{path} is an R object. Convert it in R with "
        '`anndataR::write_h5ad(readRDS("data.rds"), "data.h5ad")`.',
    )
    with ExitStack() as stack:
        try:
            with warnings.catch_warnings(action="ignore"):  # of old formats and repeated names
                file = _open(path, assay, stack)
        except (OSError, KeyError, ValueError) as error:
            raise InputError(
                f"{path} cannot be read as an .h5ad, .zarr or 10x .h5 file, or a 10x mtx folder "
                f"({' '.join(str(error).split())})."
            ) from None
        yield file


def is_current_h5ad(path: Path) -> bool:
    """Whether this is an `.h5ad` of anndata 0.7 or later, whose elements can be read singly."""
    return path.is_file() and _class_of_obs(path) is h5py.Group


def read_whole(path: Path, assay: str) -> AnnData:
    """Read a data file of any format into memory."""
    if _is_zarr(path):
        return anndata.read_zarr(path)
    if path.is_file() and _class_of_obs(path):
        return anndata.read_h5ad(path)
    return _read_10x(path, assay)


def _open(path: Path, assay: str, stack: ExitStack) -> OpenedFile:
    """Open a file lazily if its format allows; `stack` closes it."""
    if is_current_h5ad(path):
        return _open_lazily(stack.enter_context(h5py.File(path)))
    if _is_zarr(path):
        import zarr

        return _open_lazily(zarr.open_group(path, mode="r"))
    return OpenedFile.of(read_whole(path, assay))


def _is_zarr(path: Path) -> bool:
    return (path / "obs").is_dir()


def _class_of_obs(path: Path) -> type | None:
    """Return what an HDF5 file's `obs` is: a group, an old file's dataset, or None if absent."""
    with h5py.File(path) as file:
        return file.get("obs", getclass=True)


def _open_lazily(root: Any) -> OpenedFile:
    """Read the annotations of an HDF5 or Zarr store, and leave its matrices on disk."""
    genes = read_elem(root["var"]).index
    raw = _lazy_matrix(root.get("raw/X"))
    raw_genes = genes if raw is None else read_elem(root["raw/var"]).index
    matrices = _name_matrices(_lazy_matrix(root.get("X")), raw, _lazy_matrices(root, "layers"))
    return OpenedFile(
        obs=read_elem(root["obs"]),
        genes=genes,
        raw_genes=raw_genes,
        matrices=matrices,
        obsm=_lazy_matrices(root, "obsm"),
    )


def _lazy_matrices(root: Any, group: str) -> dict[str, Any]:
    return {key: _lazy_matrix(root[group][key]) for key in root.get(group, ())}


def _lazy_matrix(element: Any) -> Any:
    """Return a stored element as a matrix that can be sliced, or None if it is no matrix."""
    if element is None:
        return None
    encoding = element.attrs.get("encoding-type")
    if encoding in ("csr_matrix", "csc_matrix"):
        return sparse_dataset(element)
    if encoding == "dataframe":
        return read_elem(element)
    is_dense = hasattr(element, "shape") and encoding != "null"
    return element if is_dense else None


def _name_matrices(x: Any, raw: Any, layers: Mapping[str, Any]) -> dict[str, Any]:
    """Return the matrices that exist, by name. A layer called X or raw becomes `layers/NAME`."""
    matrices = {"X": x, "raw": raw}
    for name, layer in layers.items():
        if name in ("X", "raw"):
            matrices[f"layers/{name}"] = layer
        elif name:
            matrices[name] = layer
    return {name: matrix for name, matrix in matrices.items() if matrix is not None}


def _read_10x(path: Path, assay: str) -> AnnData:
    """Read the genes or the antibodies of a 10x `.h5` file or `mtx` folder."""
    if path.is_dir():
        adata = _read_mtx(path)
    else:
        import scanpy  # slow to import

        adata = scanpy.read_10x_h5(path, gex_only=False)
    if "feature_types" not in adata.var:
        return adata
    feature_type = "Gene Expression" if assay == "rna" else "Antibody Capture"
    is_wanted = adata.var["feature_types"] == feature_type
    require(is_wanted.any(), f"it has no {feature_type} features")
    return adata[:, is_wanted].copy()


def _read_mtx(folder: Path) -> AnnData:
    """Read a 10x `mtx` folder.

    scanpy's reader takes neither STARsolo's plain files nor GEO's prefixes unasked.
    """
    counts = sparse.csr_matrix(mmread(_only_file(folder, "matrix.mtx")).T, dtype=np.float32)
    features = _read_tsv(_only_file(folder, "features.tsv", "genes.tsv"))
    barcodes = _read_tsv(_only_file(folder, "barcodes.tsv"))[0]
    # The features' columns are the ID, the symbol and the type; the last two may be absent.
    name_column = 1 if features.shape[1] > 1 else 0
    var = features.set_index(name_column).rename_axis(None)
    var = var.rename(columns={2: "feature_types"}).filter(["feature_types"])
    return AnnData(counts, obs=pd.DataFrame(index=barcodes.tolist()), var=var)


def _only_file(folder: Path, *names: str) -> Path:
    """Return the folder's one file with any of these names, whatever its prefix or suffix."""
    found = [
        path
        for name in names
        for path in sorted(folder.glob(f"*{name}*"))
        if not path.name.startswith(".")
    ]
    # A file and its gzipped copy count as one.
    distinct = {path.name.removesuffix(".gz") for path in found}
    require(len(distinct) == 1, f"it has {len(distinct)} files called {names[0]}, and needs one")
    return found[0]


def _read_tsv(path: Path) -> pd.DataFrame:
    return pd.read_table(path, header=None, dtype=str, keep_default_na=False)
