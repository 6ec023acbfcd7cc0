"""Names, lists and times, as a sentence has them."""

from collections.abc import Iterable

import pandas as pd

from scibflow.metrics.catalog import GIVEN

MOST_NAMES = 6


def describe(variant: pd.Series) -> str:
    inputs = [part for part in variant[["features", "scaling"]] if part != GIVEN]
    inputs += [variant["output"]] * (
        variant["output"] != "embedding" and variant["role"] == "method"
    )
    return f"{variant['title']} ({', '.join(inputs)})" if inputs else variant["title"]


def listed(names: Iterable[str], joint: str = "and", most: int = MOST_NAMES) -> str:
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
