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
RETRIES, TIMEOUT_SECONDS = 3, 60


def cached(url: str, sha256: str | None) -> Path:
    folder = pooch.utils.cache_location(pooch.os_cache("scibflow"), env=CACHE_SETTING)
    return folder / f"{digest(url, sha256 and sha256.lower())}.h5ad"


def download(url: str, sha256: str | None) -> Path:
    path = cached(url, sha256)
    path.parent.mkdir(parents=True, exist_ok=True)
    files = pooch.Pooch(path.parent, "", {path.name: sha256}, {path.name: url}, RETRIES)

    def resume(url: str, destination: str, _: Any) -> None:
        _fill(path.with_suffix(".part"), url).replace(destination)

    try:
        with FileLock(path.with_suffix(".lock")):
            files.fetch(path.name, downloader=resume)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{url} could not be downloaded ({' '.join(str(error).split())}). Run again to resume, "
            "or download it in a browser and give its path as the dataset's `file`."
        ) from None
    return path


def _fill(partial: Path, url: str) -> Path:
    """Add what is missing to the partial file. pooch tries again after a ValueError."""
    import h5py

    have = partial.stat().st_size if partial.exists() else 0
    options = {"compression": "disable", "transport_params": {"timeout": TIMEOUT_SECONDS}}
    try:
        with smart_open.open(url, "rb", **options) as source:
            resumed = have and source.seekable() and source.seek(have) == have
            with partial.open("ab" if resumed else "wb") as file:
                shutil.copyfileobj(source, file)
    except HTTPError as error:
        raise ValueError(f"it was cut short: {error}") from None
    try:
        h5py.File(partial).close()  # without a hash, this is what finds an error page or a stub
    except OSError:
        partial.unlink()
        raise ValueError("the answer was empty, or not a whole .h5ad file") from None
    return partial
