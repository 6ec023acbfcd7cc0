"""Threads, memory and time, from the data's size and the method's manifest.

The constants are fitted to measured peaks: `benchmarks/whole_workflow.py requests` compares them.
"""

from math import ceil
from typing import NamedTuple

from scibflow.pipeline.records import Run, Task

# Below this many cells a thread, jobs side by side finish sooner than threads within a job.
CELLS_PER_THREAD = 10_000
MOST_THREADS = 8
BASE_MB = 700
BYTES_PER_STORED_VALUE, BYTES_PER_CELL, BYTES_PER_SCORED_CELL = 18, 3000, 6000
# A method that reads counts has those beside the log values.
BYTES_PER_COUNT = 14
# Requests leave room for a slower machine, and for compiling on first use.
MEMORY_MARGIN, TIME_MARGIN, SPARE_MINUTES = 1.3, 4, 15


class Request(NamedTuple):
    """What a job is expected to use. It asks for more, and for twice that on each retry."""

    threads: int
    mb: float
    minutes: float

    def mem_mb(self, attempt: int) -> int:
        return ceil(MEMORY_MARGIN * self.mb * 2 ** (attempt - 1))

    def runtime(self, attempt: int) -> int:
        return ceil((SPARE_MINUTES + TIME_MARGIN * self.minutes) * 2 ** (attempt - 1))

    def then(self, other: "Request") -> "Request":
        threads, mb = max(self.threads, other.threads), max(self.mb, other.mb)
        return Request(threads, mb, self.minutes + other.minutes)


def for_task(task: Task) -> Request:
    minutes = 0.05 + task.facts.n_values / 1e8
    return Request(_threads(task, MOST_THREADS), BASE_MB + _data_mb(task), minutes)


def for_run(run: Run) -> Request:
    needs, task = run.method.manifest.resources, run.task
    entries = task.n_cells * run.n_genes
    made_dense = run.scaling == "scaled" and not run.method.manifest.scales_itself
    dense_mb = (needs.dense_copies + 2 * made_dense) * entries * 4 / 1e6
    counts_mb = (
        (run.method.manifest.reads == "counts") * task.facts.n_values * BYTES_PER_COUNT / 1e6
    )
    minutes = needs.minutes * max(0.1, entries / (10_000 * 2000))
    return Request(
        _threads(task, needs.threads),
        needs.base_mb + _data_mb(task) + dense_mb + counts_mb,
        for_task(task).minutes + (run.time_limit / TIME_MARGIN if run.time_limit else minutes),
    )


def for_scores(run: Run) -> Request:
    n_cells = run.task.n_cells
    minutes = len(run.outputs) * (0.02 + n_cells / 100_000)
    return Request(1, BASE_MB + n_cells * BYTES_PER_SCORED_CELL / 1e6, minutes)


def for_report(tasks: list[Task]) -> Request:
    n_cells = max(task.n_cells for task in tasks)
    return Request(2, 2 * BASE_MB + n_cells * BYTES_PER_CELL / 1e6, len(tasks))


def _threads(task: Task, most: int) -> int:
    return min(most, ceil(task.n_cells / CELLS_PER_THREAD))


def _data_mb(task: Task) -> float:
    facts = task.facts
    return (facts.n_values * BYTES_PER_STORED_VALUE + facts.n_cells * BYTES_PER_CELL) / 1e6
