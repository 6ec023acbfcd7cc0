"""A plan: the run table, and the jobs that make it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scibflow.pipeline.layout import Layout
from scibflow.pipeline.naming import code_digest, digest
from scibflow.pipeline.planning.bundles import Bundle, bundle
from scibflow.pipeline.records import Row, Run, Task
from scibflow.pipeline.settings.config import Config


@dataclass(frozen=True)
class Plan:
    """`tasks` are the uncut ones, and `notices` say what was left out."""

    config: Config
    layout: Layout
    tasks: list[Task]
    table: list[Row]
    notices: list[str]

    @cached_property
    def runs(self) -> list[Run]:
        return [row.run for row in self.table if not row.reason]

    @cached_property
    def bundles(self) -> dict[str, Bundle]:
        return {each.id: each for each in bundle(self.runs, self.layout)}

    @cached_property
    def bundle_of(self) -> dict[str, Bundle]:
        return {run.id: each for each in self.bundles.values() for run in each.runs}

    @cached_property
    def by_data(self) -> dict[str, Task]:
        return {task.data: task for task in self.tasks}

    @cached_property
    def by_truth(self) -> dict[str, Task]:
        return {run.task.truth: run.task for run in self.runs}

    @cached_property
    def environments(self) -> dict[str | None, Path | None]:
        return {run.method.environment_id: run.method.conda_file for run in self.runs}

    @cached_property
    def report_id(self) -> str:
        rows = [(row.run.id, row.name, row.title, row.reason, row.point) for row in self.table]
        settings = self.config.model_dump(), self.notices, list(self.bundles)
        return digest(rows, settings, code_digest("report"))

    def inputs_of(self, name: str) -> list[Path]:
        """Return what a bundle's job waits for."""
        layout, needed = self.layout, []
        for run in self.bundles[name].runs:
            needed.append(layout.task(run.task.data))
            needed += [] if run.reference else [layout.before_of(run.task)]
            needed += [self.bundle_of[run.start.id].marker] if run.start else []
            needed += [layout.environment(own)] if (own := run.method.environment_id) else []
        return list(dict.fromkeys(needed))

    @property
    def markers(self) -> list[Path]:
        return [each.marker for each in self.bundles.values()]
