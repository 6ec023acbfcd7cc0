"""The array types of the kernels, and the decorators that compile them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
_compile: Callable[..., Any] = partial(
    cast(Any, numba.njit),
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "nsz"},
    no_cfunc_wrapper=True,
)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk.

    Call each kernel with one signature: jobs that compile different signatures at once can
    overwrite each other's entry in Numba's cache. The cache also watches only the kernel's own
    file, so its subroutines belong in that file.
    """
    return _compile(cache=True)(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(no_cpython_wrapper=True)(function)
