"""Stored files: written whole or not at all, and in a format that has a version."""

from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from uuid import uuid4

from scibflow.core.errors import require

RESULTS_FORMAT = 2


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block raises no error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A writer that was killed had no chance to remove its partial file.
    for leftover in path.parent.glob(f".{escape(path.name)}.*.partial*"):
        leftover.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_readable_format(version: int, path: Path | str, latest: int = RESULTS_FORMAT) -> None:
    """Refuse a file whose format is newer than the latest one that this code can read."""
    require(version <= latest, f"{path} was written by a later scibflow. Upgrade to read it.")
