"""The array types of the kernels, and the decorators that compile them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk.

    Call each kernel with one signature: jobs that compile different signatures at once can
    overwrite each other's entry in Numba's cache. The cache also watches only the kernel's own
    file, so its subroutines belong in that file.
    """
    return numba.njit(cache=True, **_OPTIONS)(function)  # type: ignore[return-value]


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)  # type: ignore[return-value]
