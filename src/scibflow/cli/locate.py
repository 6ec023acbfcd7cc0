"""Finding a run's data files again, after the project has been moved or copied."""

import os
from pathlib import Path

from scibflow.core.errors import require
from scibflow.pipeline.storage.content import ContentDigests


def locate(recorded: Path, digest: str | None, results: Path) -> Path:
    """Return the file that was at `recorded`, and whose content had that digest if it is known."""
    moved = _namesakes(recorded, results)
    if digest:
        content = ContentDigests()
        for place in moved:
            if content.of(place) == digest:
                return place
    if recorded.exists():
        return recorded
    require(
        digest is None and len(moved) == 1,
        f"The data is no longer at {recorded}. Run scibflow again with its new path. If its "
        "content is the same, no method runs again.",
    )
    return moved[0]


def _namesakes(recorded: Path, results: Path) -> list[Path]:
    """Return the other files whose paths end alike, under the folders that hold the results."""
    results = Path(os.path.abspath(results))  # noqa: PTH100  (`resolve` would follow a link away)
    endings = [Path(*recorded.parts[start:]) for start in range(1, len(recorded.parts))]
    places = [folder / ending for folder in (results, *results.parents) for ending in endings]
    found = dict.fromkeys(place.resolve() for place in places if os.access(place, os.R_OK))
    return [place for place in found if place != recorded.resolve()]
