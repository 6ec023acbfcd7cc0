"""Threads, memory and time to ask for, from the data's size and the method's manifest."""

from math import ceil
from typing import NamedTuple

from scibflow.pipeline.records import Run, Task

# Below this many cells a thread, jobs side by side finish sooner than threads within a job.
CELLS_PER_THREAD = 10_000
MOST_THREADS = 8
BASE_MB, BASE_MINUTES = 1000, 10
# Counts and log values, their working copies, and a value and an index for each.
BYTES_PER_STORED_VALUE = 48
BYTES_PER_CELL = 12_000


class Request(NamedTuple):
    threads: int
    first_mb: float
    first_minutes: float

    def mem_mb(self, attempt: int) -> int:
        return ceil(self.first_mb * 2 ** (attempt - 1))

    def runtime(self, attempt: int) -> int:
        return ceil(self.first_minutes * 2 ** (attempt - 1))


def for_task(task: Task) -> Request:
    minutes = BASE_MINUTES + task.facts.n_values / 2e7
    return Request(_threads(task, MOST_THREADS), BASE_MB + _data_mb(task), minutes)


def for_run(run: Run) -> Request:
    needs = run.method.manifest.resources
    entries = run.task.facts.n_cells * run.n_genes
    made_dense = run.scaling == "scaled" and not run.method.manifest.scales_itself
    dense_mb = (needs.dense_copies + made_dense) * entries * 4 / 1e6
    return Request(
        _threads(run.task, needs.threads),
        needs.base_mb + _data_mb(run.task) + dense_mb,
        BASE_MINUTES + needs.minutes * entries / (10_000 * 2000),
    )


def for_scores(run: Run) -> Request:
    n_cells = run.task.facts.n_cells
    minutes = BASE_MINUTES + n_cells / 20_000
    return Request(
        _threads(run.task, MOST_THREADS), BASE_MB + n_cells * BYTES_PER_CELL / 1e6, minutes
    )


def _threads(task: Task, most: int) -> int:
    return min(most, ceil(task.facts.n_cells / CELLS_PER_THREAD))


def _data_mb(task: Task) -> float:
    return (
        task.facts.n_values * BYTES_PER_STORED_VALUE + task.facts.n_cells * BYTES_PER_CELL
    ) / 1e6
