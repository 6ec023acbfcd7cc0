"""The threads, memory and time that a job asks for, from the data's size and the manifest.

The constants are fitted to measured peaks: `benchmarks/whole_workflow.py requests` compares them.
"""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from scibflow.pipeline.records.run import Run
from scibflow.pipeline.records.task import Task

# Below this many cells a thread, jobs side by side finish sooner than threads within a job.
CELLS_PER_THREAD = 10_000
MOST_THREADS = 8

BASE_MB = 700
BYTES_PER_STORED_VALUE = 18
BYTES_PER_CELL = 3000
BYTES_PER_SCORED_CELL = 6000
BYTES_PER_DENSE_VALUE = 4
# A method that reads counts has those beside the log values.
BYTES_PER_COUNT = 14
# A manifest's `minutes` are for a matrix of this size.
VALUES_IN_MANIFEST = 10_000 * 2000

# Requests leave room for a slower machine, and for compiling on first use.
MEMORY_MARGIN = 1.3
TIME_MARGIN = 4
SPARE_MINUTES = 15


class ResourceRequest(NamedTuple):
    """What a job is expected to use. It asks for more, and for twice that on each retry."""

    threads: int
    mb: float
    minutes: float

    def mem_mb(self, attempt: int) -> int:
        return ceil(MEMORY_MARGIN * self.mb * 2 ** (attempt - 1))

    def runtime(self, attempt: int) -> int:
        return ceil((SPARE_MINUTES + TIME_MARGIN * self.minutes) * 2 ** (attempt - 1))

    def then(self, other: ResourceRequest) -> ResourceRequest:
        """Return what one job needs to do this work, and then the other."""
        return ResourceRequest(
            threads=max(self.threads, other.threads),
            mb=max(self.mb, other.mb),
            minutes=self.minutes + other.minutes,
        )


def for_task(task: Task) -> ResourceRequest:
    """Return the needs of a job that reads the task's whole matrix once."""
    return ResourceRequest(
        threads=_threads(task, MOST_THREADS),
        mb=BASE_MB + _data_mb(task),
        minutes=0.05 + task.summary.n_values / 1e8,
    )


def for_run(run: Run) -> ResourceRequest:
    manifest = run.method.manifest
    needs = manifest.resources
    n_values = run.task.n_cells * run.n_genes

    dense_copies = needs.dense_copies
    if run.scaling == "scaled" and not manifest.scales_itself:
        dense_copies += 2  # the runner z-scores the input, which makes it dense
    mb = needs.base_mb + _data_mb(run.task) + dense_copies * n_values * BYTES_PER_DENSE_VALUE / 1e6
    if manifest.reads == "counts":
        mb += run.task.summary.n_values * BYTES_PER_COUNT / 1e6

    if run.time_limit:
        minutes = run.time_limit / TIME_MARGIN
    else:
        minutes = needs.minutes * max(0.1, n_values / VALUES_IN_MANIFEST)
    return ResourceRequest(
        threads=_threads(run.task, needs.threads),
        mb=mb,
        minutes=for_task(run.task).minutes + minutes,
    )


def for_scored_run(run: Run) -> ResourceRequest:
    n_cells = run.task.n_cells
    scoring = ResourceRequest(
        threads=1,
        mb=BASE_MB + n_cells * BYTES_PER_SCORED_CELL / 1e6,
        minutes=len(run.outputs) * (0.02 + n_cells / 100_000),
    )
    return for_run(run).then(scoring)


def for_report(tasks: list[Task]) -> ResourceRequest:
    n_cells = max(task.n_cells for task in tasks)
    return ResourceRequest(
        threads=2, mb=2 * BASE_MB + n_cells * BYTES_PER_CELL / 1e6, minutes=len(tasks)
    )


def _threads(task: Task, most: int) -> int:
    return min(most, ceil(task.n_cells / CELLS_PER_THREAD))


def _data_mb(task: Task) -> float:
    summary = task.summary
    return (summary.n_values * BYTES_PER_STORED_VALUE + summary.n_cells * BYTES_PER_CELL) / 1e6
