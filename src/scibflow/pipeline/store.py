"""Stored results: written whole or not at all, and stamped with their format's version."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scibflow.errors import require
from scibflow.files import replacing

if TYPE_CHECKING:
    from anndata import AnnData

FORMAT_VERSION = 1


def write_json(data: dict[str, Any], path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION} | data, indent=1))


def read_json(path: Path) -> dict[str, Any]:
    data = json.loads(path.read_text())
    _check_version(data.pop("format_version"), path)
    return data


def write_h5ad(adata: AnnData, path: Path) -> None:
    adata.uns["format_version"] = FORMAT_VERSION
    with replacing(path) as partial:
        adata.write_h5ad(partial)


def read_h5ad(path: Path) -> AnnData:
    import anndata  # planning reads only JSON

    adata = anndata.read_h5ad(path)
    _check_version(adata.uns.pop("format_version"), path)
    return adata


def _check_version(version: int, path: Path) -> None:
    require(
        version <= FORMAT_VERSION, f"{path} was written by a later scibflow. Upgrade to read it."
    )
