"""Checks of the methods' settings."""

from numbers import Integral
from typing import Any

import numpy as np

from scibflow.errors import require


def require_counts(**settings: Any) -> None:
    for name, value in settings.items():
        valid = isinstance(value, Integral) and int(value) > 0
        require(valid, f"`{name}` must be a positive whole number, not {value!r}.")


def require_shares(**settings: float) -> None:
    for name, value in settings.items():
        require(0 <= value <= 1, f"`{name}` must be between 0 and 1, not {value!r}.")


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        require(0 < value < np.inf, f"`{name}` must be above 0, not {value!r}.")
