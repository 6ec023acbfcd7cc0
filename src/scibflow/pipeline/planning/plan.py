"""The run table, from the config, the manifests and one small file of facts per dataset."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from itertools import islice, product
from pathlib import Path
from typing import Any

from scibflow.errors import InputError, require, require_choice
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.naming import code_digest, digest
from scibflow.pipeline.planning.bundles import Bundle, bundle
from scibflow.pipeline.planning.choices import BASELINE, Choice, Shelf
from scibflow.pipeline.planning.grid import grid_rows
from scibflow.pipeline.planning.sweeps import sweep_rows
from scibflow.pipeline.planning.tasks import UNSEEN, Absent, Finder, tasks_of
from scibflow.pipeline.records import Row, Run, Task
from scibflow.pipeline.settings import scib_pipeline
from scibflow.pipeline.settings.config import DEFAULT_METHODS, Config, MethodEntry
from scibflow.pipeline.settings.files import WORKFLOW
from scibflow.pipeline.settings.manifest import NotInstalled, method_folders
from scibflow.pipeline.settings.schema import as_list, parse
from scibflow.pipeline.settings.sweeps import LabelNoise, ReferenceMapping, Sweep

MOST_ROWS = 50_000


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


def make_plan(
    data: Mapping[str, Any],
    config_files: Sequence[Path] = (),
    *,
    conda: bool = False,
    offline: bool = False,
) -> Plan:
    """Check the config, methods, datasets and sweeps, and report all problems in one error.

    With `conda`, Snakemake builds methods' own environments. `offline` downloads nothing.
    """
    find, problems = Finder(config_files), _Problems()
    parents = [WORKFLOW / "methods"]
    for folder in as_list(data.get("method_dirs") or []):
        with problems.noting():
            parents.append(find.one(str(folder)))
    folders, notices = method_folders(parents), list[str]()
    if translated := scib_pipeline.MARK in data:
        data, notices = scib_pipeline.translate(data, folders)
    config = parse(Config, dict(data), "the config")
    layout = Layout(Path(config.outdir).expanduser(), tuple(config.scored), _engine(config))
    require(not layout.root.is_file(), f"`outdir` is {layout.root}, which is a file.")
    shelf = Shelf(folders, layout, conda)

    named = "methods" in config.model_fields_set
    choices = []
    for entry in shelf.expand(config.methods if named else _entries(DEFAULT_METHODS)):
        with problems.noting():
            try:
                choices.append(shelf.choose(entry))
            except NotInstalled as error:
                require(translated or not named, str(error))
                notices.append(f"Left out: {error}")
    for name, count in Counter(choice.name for choice in choices).items():
        if count > 1:
            problems.append(f"`methods` has {count} entries called {name!r}; give each a `name`.")

    tasks, swept = [], []
    for name, dataset in config.datasets.items():
        sweeps = config.sweeps.of(name)
        columns = [s.column for s in sweeps if isinstance(s, LabelNoise) and s.column]
        with problems.noting(f"Dataset {name!r}: "):
            try:
                own = tasks_of(name, dataset, columns, find, layout, offline)
            except Absent as error:
                require(dataset.optional, str(error))
                notices.append(f"Left out the dataset {name!r}. {error}")
                continue
            if own[0].facts is UNSEEN:
                notices.append(f"{name!r} will be downloaded; its runs and sweeps may then differ.")
            tasks += own
            swept += [(own[0], sweep) for sweep in sweeps]

    table: list[Row] = []
    for task, choice in product(tasks, choices):
        table += islice(grid_rows(task, choice, config), max(0, MOST_ROWS + 1 - len(table)))
    for task, sweep in swept:
        with problems.noting(f"The sweep {sweep.title!r} on {task.name!r}: "):
            rows = sweep_rows(task, sweep, _subjects(sweep, choices, shelf), config)
            table += islice(rows, max(0, MOST_ROWS + 1 - len(table)))
    with problems.noting():
        _require_usable(config, tasks, choices, table, notices)
    require(not problems, " ".join(dict.fromkeys(problems)))
    return Plan(config, layout, tasks, table, notices)


class _Problems(list[str]):
    @contextmanager
    def noting(self, context: str = "") -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.append(f"{context}{error}")


def _entries(names: Sequence[str]) -> list[MethodEntry]:
    return [MethodEntry(method=name) for name in names]


def _engine(config: Config) -> str:
    try:
        scib = config.metrics.engine == "scib"
        return f"scib {metadata.version('scib')}" if scib else "scibflow"
    except metadata.PackageNotFoundError:
        raise InputError("`engine: scib` needs the scib package. Run `make scib`.") from None


def _subjects(sweep: Sweep, choices: list[Choice], shelf: Shelf) -> list[Choice]:
    """Return the methods of a sweep. A user's own embedding cannot be made again for it."""
    by_name = {choice.name: choice for choice in choices}
    names = sweep.methods or [c.name for c in choices if c.method.manifest.role != "control"]
    if not isinstance(sweep, ReferenceMapping):
        names = [next(c.name for c in choices if c.method.name == BASELINE), *names]
    entries = shelf.expand(_entries([name for name in names if name not in by_name]))[1:]
    listed = [by_name[name] for name in dict.fromkeys(names) if name in by_name]
    return [c for c in [*listed, *map(shelf.choose, entries)] if c.method.manifest.reads != "obsm"]


def _require_usable(
    config: Config, tasks: list[Task], choices: list[Choice], table: list[Row], notices: list[str]
) -> None:
    require(
        len(table) <= MOST_ROWS,
        f"The config asks for more than {MOST_ROWS:,} runs. Use fewer seeds, levels or inputs.",
    )
    if all(dataset.optional for dataset in config.datasets.values()):
        require(tasks, " ".join(notices))
    require(
        config.rescale != "controls"
        or sum(c.method.manifest.role == "control" for c in choices) > 1,
        "`rescale: controls` needs `controls` among the `methods`.",
    )
    embeddings = sorted({key for task in tasks for key in task.facts.embeddings})
    for choice in choices:
        if choice.method.manifest.reads == "obsm" and tasks:
            require(embeddings, f"{choice.name!r} scores what is in `obsm`, and no file has any.")
            require_choice("embedding", choice.parameters["key"] or embeddings[0], embeddings)
