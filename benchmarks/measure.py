"""What the benchmarks share."""

import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

from scibflow.pipeline.jobs import peak_mb

__all__ = ["THREADS", "best_seconds", "in_new_process", "peak_mb"]

THREADS = 2
Result = TypeVar("Result")


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The first repeat also loads the compiled code, so it is seldom the best."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
