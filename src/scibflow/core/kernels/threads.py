"""Running pieces of work on several threads, with results that do not depend on their number.

The pieces' bounds depend on the data alone, and BLAS stays on one thread inside each piece.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it can be limited)
from threadpoolctl import threadpool_limits
from tqdm import tqdm

# Work that ends sooner shows no progress bar.
QUIET_SECONDS = 3

Item = TypeVar("Item")
Result = TypeVar("Result")

# Worker threads see the default, so a nested map runs in its caller's thread.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `thread_map` use `n_jobs` threads; None or -1 is every core that this process has."""
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = cores if n_jobs is None or n_jobs < 1 else n_jobs
    with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        token = _pool.set(pool if threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)
            pool.shutdown(cancel_futures=True)  # an interrupt need not wait for the queue


def thread_imap(
    function: Callable[[Item], Result], items: Iterable[Item], progress: str | None = None
) -> Iterator[Result]:
    """Call a function on each item, on the threads of `use_threads`; yield the results in order.

    If `progress` is given, slow work shows a progress bar with that title.
    """
    pool = _pool.get()
    items = list(items)
    results = pool.map(function, items) if pool and len(items) > 1 else map(function, items)
    return results if progress is None else with_progress(results, progress, len(items))


def with_progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, and show a progress bar if that takes more than a few seconds."""
    return iter(tqdm(items, desc=title, total=total, mininterval=1, delay=QUIET_SECONDS))


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], progress: str | None = None
) -> list[Result]:
    """Call a function on each item, on the threads of `use_threads`; list the results in order."""
    return list(thread_imap(function, items, progress))


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
