"""Short runs, bundled so that each job does enough work to be worth its start.

Snakemake's own groups will not do: when one job in a group fails, it deletes the outputs of all.
For the same reason a bundle's job declares only its table of scores, and not each run's folder.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

from scibflow.pipeline.planning.resources import ResourceRequest, for_scored_run
from scibflow.pipeline.records.run import Run
from scibflow.pipeline.storage.layout import Layout
from scibflow.pipeline.storage.naming import digest

MINUTES_PER_BUNDLE = 10


@dataclass(frozen=True)
class Bundle:
    """One job's runs, all of one method on one dataset. A run is listed once per annotation."""

    runs: tuple[Run, ...]
    layout: Layout

    @cached_property
    def id(self) -> str:
        return f"{self.runs[0].group}-{digest([(run.id, run.scores_id) for run in self.runs])}"

    @property
    def scores(self) -> Path:
        """The table that its job writes once every run is made and scored."""
        device = "gpu" if self.runs[0].method.manifest.resources.gpu else "cpu"
        return self.layout.bundle_scores(device, self.id)

    @property
    def conda_file(self) -> Path | None:
        return self.runs[0].method.conda_file

    @cached_property
    def request(self) -> ResourceRequest:
        return reduce(ResourceRequest.then, map(for_scored_run, self.runs))

    def is_finished(self) -> bool:
        return all(self.layout.is_finished(each) for run in self.runs for each in run.lineage)


def one_bundle_per_run(runs: Iterable[Run], layout: Layout) -> dict[str, Bundle]:
    """Return, by id, a bundle for each distinct run and for each run that one starts from."""
    by_annotation: dict[str, dict[str, Run]] = defaultdict(dict)
    for wanted in runs:
        for run in wanted.lineage:
            by_annotation[run.id].setdefault(run.scores_id, run)
    return {run_id: Bundle(tuple(own.values()), layout) for run_id, own in by_annotation.items()}


def joined(single_runs: Iterable[Bundle], layout: Layout) -> list[Bundle]:
    """Join the short runs of each method and dataset, in order, up to the length of a job."""
    single_runs = list(single_runs)
    starts = {run.start.id for single in single_runs for run in single.runs if run.start}
    groups: dict[str, list[list[Run]]] = defaultdict(lambda: [[]])
    minutes_so_far: dict[str, float] = defaultdict(float)
    for single in single_runs:
        run = single.runs[0]
        # Other jobs wait for a run that they start from, so nothing else may fail beside it.
        group = run.id if run.id in starts else run.group
        minutes = for_scored_run(run).minutes
        if minutes_so_far[group] and minutes_so_far[group] + minutes > MINUTES_PER_BUNDLE:
            groups[group].append([])
            minutes_so_far[group] = 0
        groups[group][-1] += single.runs
        minutes_so_far[group] += minutes
    return [Bundle(tuple(runs), layout) for bundles in groups.values() for runs in bundles]
