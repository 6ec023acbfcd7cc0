"""Stored results: written whole or not at all, and stamped with their format's version."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scibflow.core.files import RESULTS_FORMAT, replacing, require_readable_format

if TYPE_CHECKING:
    from anndata import AnnData


def write_json(data: dict[str, Any], path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps({"format_version": RESULTS_FORMAT} | data, indent=1))


def read_json(path: Path) -> dict[str, Any]:
    data = json.loads(path.read_text())
    require_readable_format(data.pop("format_version"), path)
    return data


def write_h5ad(adata: AnnData, path: Path) -> None:
    adata.uns["format_version"] = RESULTS_FORMAT
    with replacing(path) as partial:
        adata.write_h5ad(partial)


def read_h5ad(path: Path) -> AnnData:
    import anndata  # slow to import, and planning reads only JSON

    adata = anndata.read_h5ad(path)
    require_readable_format(adata.uns.pop("format_version"), path)
    return adata
