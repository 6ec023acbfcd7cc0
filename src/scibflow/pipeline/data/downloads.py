"""Public datasets: downloaded once, resumed if cut short, and kept only if they are whole."""

import shutil
from pathlib import Path
from typing import Any

import pooch
import smart_open
from filelock import FileLock
from urllib3.exceptions import HTTPError

from scibflow.core.errors import InputError
from scibflow.pipeline.storage.naming import digest

CACHE_SETTING = "SCIBFLOW_CACHE"
RETRIES = 3
TIMEOUT_SECONDS = 60


def cached(url: str, sha256: str | None) -> Path:
    """Return the path in the user's cache at which a download is, or will be, kept."""
    folder = pooch.utils.cache_location(pooch.os_cache("scibflow"), env=CACHE_SETTING)
    name = digest(url, sha256.lower() if sha256 else None)
    return folder / f"{name}.h5ad"


def download(url: str, sha256: str | None) -> Path:
    """Download an `.h5ad` file into the cache, unless it is there, and return its path."""
    path = cached(url, sha256)
    path.parent.mkdir(parents=True, exist_ok=True)
    cache = pooch.Pooch(
        path=path.parent,
        base_url="",
        registry={path.name: sha256},
        urls={path.name: url},
        retry_if_failed=RETRIES,
    )

    def resume(url: str, destination: str, _: Any) -> None:
        partial = path.with_suffix(".part")
        _download_the_rest(url, partial)
        _require_whole_h5ad(partial)
        partial.replace(destination)

    try:
        with FileLock(path.with_suffix(".lock")):
            cache.fetch(path.name, downloader=resume)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{url} could not be downloaded ({' '.join(str(error).split())}). Run again to resume, "
            "or download it in a browser and give its path as the dataset's `file`."
        ) from None
    return path


def _download_the_rest(url: str, partial: Path) -> None:
    """Add what the partial file lacks, or start again if the server cannot resume."""
    n_bytes = partial.stat().st_size if partial.exists() else 0
    options = {"compression": "disable", "transport_params": {"timeout": TIMEOUT_SECONDS}}
    try:
        with smart_open.open(url, "rb", **options) as source:
            is_resumed = n_bytes > 0 and source.seekable() and source.seek(n_bytes) == n_bytes
            with partial.open("ab" if is_resumed else "wb") as file:
                shutil.copyfileobj(source, file)
    except HTTPError as error:
        # pooch tries again after a ValueError.
        raise ValueError(f"it was cut short: {error}") from None


def _require_whole_h5ad(path: Path) -> None:
    """Delete and refuse an error page or a truncated file, which may have no hash to fail."""
    import h5py

    try:
        h5py.File(path).close()
    except OSError:
        path.unlink()
        raise ValueError("the answer was empty, or not a whole .h5ad file") from None
