"""The decorators that compile kernels with Numba, and the array types that kernels take.

A kernel gives the same numbers, bit for bit, whether it was just compiled or loaded from disk.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import NDArray

from scibflow.core.kernels.cache import KernelCache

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

    The subroutines and constants that it uses belong in its own folder or in this one: a change
    anywhere else does not renew the stored code.
    """
    compiled = _compile(pipeline_class=_SelfContainedCompiler)(function)
    compiled._cache = KernelCache(function)  # in place of the one that `cache=True` would set
    return compiled


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(no_cpython_wrapper=True)(function)


class _SelfContainedLibrary(JITCodeLibrary):
    """A kernel's machine code, which calls only its own copies of the functions that it uses.

    Numba copies each callee into its caller and optimises it again there, which can reorder its
    sums. It then lets all copies share one symbol, so that the first one loaded serves everybody:
    the callee's original in a process that compiles, and some kernel's copy in one that reads the
    cache. Making the copies private takes that choice away.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class _SelfContainedCompiler(Compiler):
    """Numba's usual compiler, writing into a `_SelfContainedLibrary`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = _SelfContainedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(function)
