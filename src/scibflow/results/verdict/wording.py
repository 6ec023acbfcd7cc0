"""Putting variants, lists and durations into words."""

from collections.abc import Iterable

import pandas as pd

from scibflow.metrics.catalog import GIVEN

MOST_NAMES = 6


def describe(variant: pd.Series) -> str:
    """Name a row of the ranking, as in "Harmony (hvg, scaled)"."""
    details = [part for part in variant[["features", "scaling"]] if part != GIVEN]
    if variant["output"] != "embedding" and variant["role"] == "method":
        details.append(variant["output"])
    return f"{variant['title']} ({', '.join(details)})" if details else variant["title"]


def listed(names: Iterable[str], joint: str = "and", most: int = MOST_NAMES) -> str:
    """Join names, as in "a, b and c". More than `most` are cut short, as in "a, b and 5 more"."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours, whichever reads best."""
    if seconds < 10:
        return f"{seconds:.2g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
