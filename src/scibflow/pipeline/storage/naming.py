"""The two parts of a stored result's name: a slug for people, and a digest of its sources.

The digest covers all that the result depends on: its input's content, its settings and the versions
of its stages. A change gives a new path, so a stale result is never read.
"""

import hashlib
import json
import re
from typing import Any

LONGEST_SLUG = 60


def digest(*parts: Any) -> str:
    """Return a short hash of some settings."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def slug(name: str) -> str:
    """Return a file name for any text. Different texts differ even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:LONGEST_SLUG]
    if name and plain == name:
        return name
    return f"{plain}-{digest(name)[:6]}".lstrip("-")
