"""Measuring time and memory, and printing Markdown tables, for the benchmarks."""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import psutil

THREADS = 2
Result = TypeVar("Result")


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest of several timings; the first also loads the compiled code."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function in a fresh process, so that earlier work adds nothing to its memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds_and_extra_mb(work: Callable[[], object]) -> tuple[float, float]:
    """Run the work once, and return its seconds and how far the memory rose, in MB."""
    process = psutil.Process()
    start = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(best_seconds, work, repeats=1)
        while not wait([running], timeout=0.02).done:
            peak = max(peak, process.memory_info().rss)
    return running.result(), (peak - start) / 1e6


def command(program: str, *arguments: str, cwd: Path) -> tuple[float, float]:
    """Run one of this environment's programs; return its seconds and its largest process's MB."""
    log = cwd / "command.log"
    peak = 0
    start = time.perf_counter()
    with log.open("w") as file:
        words = [Path(sys.executable).with_name(program), *arguments]
        process = psutil.Popen(words, cwd=cwd, stdout=file, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(each.memory_info().rss for each in family))
            # Waiting a twentieth of the time so far overstates the total by 5% at most.
            time.sleep(min(0.25, (time.perf_counter() - start) / 20))
    if process.returncode:
        sys.exit(log.read_text())
    return time.perf_counter() - start, peak / 1e6


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(_as_text, cells)), "|", flush=True)


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.2f}" if cell < 20 else f"{cell:,.0f}"
