"""Short runs, bundled so that a job is worth its start.

Snakemake's own groups will not do: when one job in a group fails, it deletes the outputs of all.
A bundle's only declared output is a marker, so each run's result stays once it is written.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

from scibflow.pipeline.layout import Layout
from scibflow.pipeline.naming import digest
from scibflow.pipeline.planning.resources import Request, for_run, for_scores
from scibflow.pipeline.records import Run

MINUTES_PER_BUNDLE = 10


@dataclass(frozen=True)
class Bundle:
    """Runs of one method on one dataset. A run is listed once for each annotation."""

    runs: tuple[Run, ...]
    layout: Layout

    @cached_property
    def id(self) -> str:
        dataset, method, _ = self.runs[0].id.split("/")
        names = [(run.id, self.layout.scores(run).name) for run in self.runs]
        return f"{dataset}/{method}-{digest(names)}"

    @property
    def marker(self) -> Path:
        return self.layout.done(
            "gpu" if self.runs[0].method.manifest.resources.gpu else "cpu", self.id
        )

    @cached_property
    def request(self) -> Request:
        return reduce(Request.then, (for_run(run).then(for_scores(run)) for run in self.runs))

    def is_whole(self) -> bool:
        return all(
            self.layout.output(r).exists() and self.layout.scores(r).exists() for r in self.runs
        )


def bundle(runs: Iterable[Run], layout: Layout) -> list[Bundle]:
    """Bundle these runs and those that they start from; by the config alone, as nodes plan too."""
    alike: dict[str, dict[str, Run]] = defaultdict(dict)
    starts = set()
    for wanted in runs:
        for run in _lineage(wanted):
            alike[run.id].setdefault(run.task.truth, run)
            starts |= {run.start.id} if run.start else set()

    groups: dict[str, list[list[Run]]] = defaultdict(lambda: [[]])
    minutes: dict[str, float] = defaultdict(float)
    for name, views in alike.items():
        run = next(iter(views.values()))
        # Others wait for a run that they start from, so nothing else may fail beside it.
        key = name if name in starts else name.rsplit("/", 1)[0]
        cost = for_run(run).then(for_scores(run)).minutes
        if minutes[key] and minutes[key] + cost > MINUTES_PER_BUNDLE:
            groups[key].append([])
            minutes[key] = 0
        groups[key][-1] += views.values()
        minutes[key] += cost
    return [Bundle(tuple(members), layout) for group in groups.values() for members in group]


def _lineage(run: Run) -> Iterator[Run]:
    if run.start:
        yield from _lineage(run.start)
    yield run
