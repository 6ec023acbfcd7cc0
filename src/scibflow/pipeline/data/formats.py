"""One file of any format, opened so that its matrices are read only when asked for."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset
from anndata.utils import make_index_unique
from scipy import sparse
from scipy.io import mmread

from scibflow.core.errors import InputError, require


@dataclass
class OpenedFile:
    """`matrices` are by the name that a config gives them: X, raw, or a layer's."""

    obs: pd.DataFrame
    genes: pd.Index
    raw_genes: pd.Index
    matrices: dict[str, Any]
    obsm: Mapping[str, Any]

    def genes_of(self, matrix: str) -> pd.Index:
        return unique(self.raw_genes if matrix == "raw" else self.genes)

    @classmethod
    def of(cls, adata: AnnData) -> "OpenedFile":
        raw = adata.raw
        matrices = _by_name(adata.X, raw and raw.X, adata.layers)
        return cls(adata.obs, adata.var_names, (raw or adata).var_names, matrices, adata.obsm)


def unique(names: pd.Index) -> pd.Index:
    return make_index_unique(pd.Index(names.astype(str), dtype=object).rename(None))


def shared_genes(of_each_file: Iterable[pd.Index]) -> pd.Index:
    """Return the genes that every file has, in the first file's order."""
    return reduce(lambda shared, genes: shared.intersection(genes, sort=False), of_each_file)


@contextmanager
def opened(path: Path, assay: str) -> Iterator[OpenedFile]:
    require(
        path.suffix.lower() not in (".rds", ".rdata", ".qs", ".h5seurat"),
        f"{path} is an R object. Convert it in R with "
        '`anndataR::write_h5ad(readRDS("data.rds"), "data.h5ad")`.',
    )
    with ExitStack() as stack:
        try:
            with warnings.catch_warnings(action="ignore"):  # of old formats and repeated names
                part = _open(path, assay, stack)
        except (OSError, KeyError, ValueError) as error:
            raise InputError(
                f"{path} cannot be read as an .h5ad, .zarr or 10x .h5 file, or a 10x mtx folder "
                f"({' '.join(str(error).split())})."
            ) from None
        yield part


def is_current_h5ad(path: Path) -> bool:
    """Since anndata 0.7, `obs` is a group, and each part of a file can be read by itself."""
    return path.is_file() and _class_of_obs(path) is h5py.Group


def read_whole(path: Path, assay: str) -> AnnData:
    if _is_zarr(path):
        return anndata.read_zarr(path)
    if path.is_file() and _class_of_obs(path):
        return anndata.read_h5ad(path)
    return _read_10x(path, assay)


def _open(path: Path, assay: str, stack: ExitStack) -> OpenedFile:
    if is_current_h5ad(path):
        return _lazily(stack.enter_context(h5py.File(path)))
    if _is_zarr(path):
        import zarr

        return _lazily(zarr.open_group(path, mode="r"))
    return OpenedFile.of(read_whole(path, assay))


def _is_zarr(path: Path) -> bool:
    return (path / "obs").is_dir()


def _class_of_obs(path: Path) -> type | None:
    with h5py.File(path) as file:
        return file.get("obs", getclass=True)


def _lazily(group: Any) -> OpenedFile:
    def lazy(element: Any) -> Any:
        encoding = element is not None and element.attrs.get("encoding-type")
        if encoding in ("csr_matrix", "csc_matrix"):
            return sparse_dataset(element)
        if encoding == "dataframe":
            return read_elem(element)
        return element if hasattr(element, "shape") and encoding != "null" else None

    def children(name: str) -> dict[str, Any]:
        return {key: lazy(group[name][key]) for key in group.get(name, ())}

    genes, raw = read_elem(group["var"]).index, lazy(group.get("raw/X"))
    raw_genes = genes if raw is None else read_elem(group["raw/var"]).index
    matrices = _by_name(lazy(group.get("X")), raw, children("layers"))
    return OpenedFile(read_elem(group["obs"]), genes, raw_genes, matrices, children("obsm"))


def _read_10x(path: Path, assay: str) -> AnnData:
    if path.is_dir():
        adata = _read_mtx(path)
    else:
        import scanpy  # slow to import

        adata = scanpy.read_10x_h5(path, gex_only=False)
    if "feature_types" not in adata.var:
        return adata
    kind = "Gene Expression" if assay == "rna" else "Antibody Capture"
    require((adata.var["feature_types"] == kind).any(), f"it has no {kind} features")
    return adata[:, adata.var["feature_types"] == kind].copy()


def _read_mtx(folder: Path) -> AnnData:
    """scanpy's reader takes neither STARsolo's plain files nor GEO's prefixes unasked."""

    def file(*names: str) -> Path:
        found = [
            path
            for name in names
            for path in sorted(folder.glob(f"*{name}*"))
            if path.name[0] != "."
        ]
        samples = {path.name.removesuffix(".gz") for path in found}
        require(len(samples) == 1, f"it has {len(samples)} files called {names[0]}, and needs one")
        return found[0]

    def table(*names: str) -> pd.DataFrame:
        return pd.read_table(file(*names), header=None, dtype=str, keep_default_na=False)

    values = sparse.csr_matrix(mmread(file("matrix.mtx")).T, dtype="f")
    features, cells = table("features.tsv", "genes.tsv"), table("barcodes.tsv")[0]
    var = features.set_index(min(1, features.shape[1] - 1)).rename(columns={2: "feature_types"})
    return AnnData(
        values, pd.DataFrame(index=cells.tolist()), var.rename_axis(None).filter(["feature_types"])
    )


def _by_name(x: Any, raw: Any, layers: Mapping[str, Any]) -> dict[str, Any]:
    named = {f"layers/{k}" if k in ("X", "raw") else k: v for k, v in layers.items() if k}
    return {k: v for k, v in ({"X": x, "raw": raw} | named).items() if v is not None}
