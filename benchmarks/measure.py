"""What the benchmarks share."""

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
    """The first repeat also loads the compiled code, so it is seldom the best."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds_and_extra_mb(work: Callable[[], object]) -> tuple[float, float]:
    """Run once, and watch how far the memory rises above where it began."""
    process = psutil.Process()
    start = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(best_seconds, work, 1)
        while not wait([running], timeout=0.02).done:
            peak = max(peak, process.memory_info().rss)
    return running.result(), (peak - start) / 1e6


def command(program: str, *arguments: str, cwd: Path) -> tuple[float, float]:
    """Return the seconds, and the peak MB of the largest process that it started."""
    log, peak, start = cwd / "command.log", 0, time.perf_counter()
    with log.open("w") as file:
        words = [Path(sys.executable).with_name(program), *arguments]
        process = psutil.Popen(words, cwd=cwd, stdout=file, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(each.memory_info().rss for each in family))
            time.sleep(min(0.25, (time.perf_counter() - start) / 20))
    if process.returncode:
        sys.exit(log.read_text())
    return time.perf_counter() - start, peak / 1e6


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    texts = [f"{c:,.{2 * (c < 20)}f}" if isinstance(c, float) else str(c) for c in cells]
    print("|", " | ".join(texts), "|", flush=True)
