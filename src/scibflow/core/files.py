"""Stored files: written whole or not at all, and in a format that has a version."""

from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from uuid import uuid4

from scibflow.core.errors import require

RESULTS_FORMAT = 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f".{escape(path.name)}.*.partial*"):  # by a writer that was killed
        left.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_readable_format(version: int, path: Path | str, latest: int = RESULTS_FORMAT) -> None:
    require(version <= latest, f"{path} was written by a later scibflow. Upgrade to read it.")
