"""Checks of the user's settings and features that the methods share."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from scibflow.core.errors import require

# Shares of a reference's features: a query with fewer is refused, or is warned about.
FEWEST_SHARED = 0.4
NEARLY_ALL_SHARED = 0.9


def require_shared_features(reference: pd.Index, query: pd.Index, the_rest: str) -> np.ndarray:
    """Return a mask of the reference's features that the query has; refuse if they are too few.

    `the_rest` tells the user what becomes of the missing features, such as "count as 0".
    """
    shared = reference.isin(query)
    count = f"The query has {shared.sum()} of the reference's {len(reference)} features"
    require(
        shared.mean() >= FEWEST_SHARED,
        f"{count}, and needs {FEWEST_SHARED:.0%} of them. The reference's are named like "
        f"{reference[:3].tolist()} and the query's like {query[:3].tolist()}. Give all the query's "
        "genes, of the same species and under the same kind of id.",
    )
    require(
        reference.is_unique and query[query.isin(reference)].is_unique,
        "Some feature names repeat. Call `var_names_make_unique()` on the data first.",
    )
    if shared.mean() < NEARLY_ALL_SHARED:
        warnings.warn(f"{count}. The rest {the_rest}, which costs accuracy.", stacklevel=3)
    return shared


def require_counts(**settings: Any) -> None:
    """Refuse, by its name, any setting that is not a positive whole number."""
    for name, value in settings.items():
        valid = isinstance(value, Integral) and int(value) > 0
        require(valid, f"`{name}` must be a positive whole number, not {value!r}.")


def require_shares(**settings: float) -> None:
    """Refuse, by its name, any setting that is not between 0 and 1 inclusive."""
    for name, value in settings.items():
        require(0 <= value <= 1, f"`{name}` must be between 0 and 1, not {value!r}.")


def require_positive(**settings: float) -> None:
    """Refuse, by its name, any setting that is not a finite number above 0."""
    for name, value in settings.items():
        require(0 < value < np.inf, f"`{name}` must be above 0, not {value!r}.")
