"""Names of stored results.

A result's path ends in a digest of all that it depends on: its input, settings and code. A change
gives a new path, so a stale result is never read, whatever Snakemake remembers.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]

STAGE_SOURCES = {
    "task": ["core/**/*.py", "pp/*.py", "datasets/*.py", "pipeline/data/*.py"],
    "run": ["pipeline/running/*.py", "pipeline/running/*.R"],
    "own methods": ["coralysis/**/*.py", "stacas/**/*.py"],
    "score": ["core/*.tsv", "metrics/**/*.py"],
    "umap": ["pipeline/report/umaps.py"],
    "report": ["results/**/*.py", "pipeline/report/*.py", "pipeline/report/template/*"],
}


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def files_digest(paths: Iterable[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)])


@cache
def code_digest(stage: str) -> str:
    return files_digest(path for pattern in STAGE_SOURCES[stage] for path in PACKAGE.glob(pattern))


def slug(name: str) -> str:
    """Return a file name for any text; different texts differ even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    return name if name and plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")
