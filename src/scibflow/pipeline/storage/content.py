"""Identifying files by their content, without reading an unchanged file twice."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scibflow.pipeline.storage import store
from scibflow.pipeline.storage.naming import digest

# A file system's clock may tick this slowly, so a second edit this soon could leave no trace.
SLOWEST_TICK_SECONDS = 2


@dataclass
class ContentDigests:
    """Hashes of files, each remembered with the state that its file was in.

    The state includes the inode and the time of the last status change. Unlike the modification
    date, no editor or copying tool can set those back. A new state only has the file read again:
    if its bytes are the same, so is its hash.
    """

    remembered: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> ContentDigests:
        return cls(store.read_json(path)["files"]) if path.exists() else cls()

    def write(self, path: Path) -> None:
        store.write_json({"files": self.remembered}, path)

    def of(self, path: Path) -> str:
        """Return the hash of a file's bytes, or of the names and bytes of a folder's files."""
        if not path.is_dir():
            return self._of_file(path)
        return digest({str(file.relative_to(path)): self._of_file(file) for file in files_in(path)})

    def _of_file(self, path: Path) -> str:
        key = str(path.resolve())
        status = path.stat()
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if key in self.remembered and self.remembered[key]["state"] == state:
            return self.remembered[key]["sha256"]
        has_settled = time.time() - status.st_ctime > SLOWEST_TICK_SECONDS
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if has_settled:
            self.remembered[key] = {"state": state, "sha256": sha256}
        return sha256


def files_in(
    folder: Path, skipped: tuple[str, ...] = (), _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Yield every file under a folder, through links too. Names may not start with `skipped`."""
    if folder.resolve() in _above:
        return  # a link that leads back up
    for path in sorted(folder.iterdir()):
        if path.name.startswith(skipped):
            continue
        if path.is_dir():
            yield from files_in(path, skipped, (*_above, folder.resolve()))
        elif path.is_file():
            yield path
