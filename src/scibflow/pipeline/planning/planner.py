"""The run table, from the config, the manifests and one small file of facts per dataset."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from itertools import islice, product
from pathlib import Path
from typing import Any

from scibflow.core.errors import InputError, require, require_choice
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.planning.choices import BASELINE, Choice, Shelf
from scibflow.pipeline.planning.grid import grid_rows
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.planning.sweeps import sweep_rows
from scibflow.pipeline.planning.tasks import UNSEEN, Absent, Finder, tasks_of
from scibflow.pipeline.records import Row, Task
from scibflow.pipeline.settings import scib_pipeline
from scibflow.pipeline.settings.config import DEFAULT_METHODS, Config, MethodEntry
from scibflow.pipeline.settings.files import WORKFLOW
from scibflow.pipeline.settings.manifest import NotInstalled, method_folders
from scibflow.pipeline.settings.schema import as_list, parse
from scibflow.pipeline.settings.sweeps import LabelNoise, ReferenceMapping, Sweep

MOST_ROWS = 50_000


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
    find, findings = Finder(config_files), _Findings()
    parents = [WORKFLOW / "methods"]
    for folder in as_list(data.get("method_dirs") or []):
        with findings.noting():
            parents.append(find.one(str(folder)))
    folders = method_folders(parents)
    if translated := scib_pipeline.MARK in data:
        data, findings.notices = scib_pipeline.translate(data, folders)
    config = parse(Config, dict(data), "the config")
    layout = Layout(Path(config.outdir).expanduser(), tuple(config.scored), _engine(config))
    require(not layout.root.is_file(), f"`outdir` is {layout.root}, which is a file.")
    # A dry run of a public study is a preview, made before its data or software is fetched.
    preview = offline and any(dataset.url for dataset in config.datasets.values())
    shelf = Shelf(folders, layout, conda or preview)
    choices = _choices(config, shelf, findings, strict=not translated)
    by_dataset = _tasks(
        config, partial(tasks_of, find=find, layout=layout, offline=offline), findings
    )
    tasks = [task for own in by_dataset.values() for task in own]

    table: list[Row] = []

    def add(rows: Iterator[Row]) -> None:
        table.extend(islice(rows, MOST_ROWS + 1 - len(table)))

    for task, choice in product(tasks, choices):
        add(grid_rows(task, choice, config))
    for name, (task, *_) in by_dataset.items():
        for sweep in config.sweeps.of(name):
            with findings.noting(f"The sweep {sweep.title!r} on {task.name!r}: "):
                add(sweep_rows(task, sweep, _subjects(sweep, choices, shelf), config))
    with findings.noting():
        _require_usable(config, tasks, choices, table, findings.notices)
    if preview and not conda and any(row.run.method.conda_file for row in table):
        findings.notices.append("The real run needs `--sdm conda`, for some methods' environments.")
    require(not findings.problems, " ".join(dict.fromkeys(findings.problems)))
    return Plan(config, layout, tasks, table, findings.notices)


@dataclass
class _Findings:
    """Problems stop the workflow, and notices do not."""

    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, context: str = "") -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.problems.append(f"{context}{error}")


def _choices(config: Config, shelf: Shelf, findings: _Findings, strict: bool) -> list[Choice]:
    """A method that is not installed is a problem only if the user chose it."""
    named, choices = "methods" in config.model_fields_set, []
    for entry in shelf.expand(config.methods if named else _entries(DEFAULT_METHODS)):
        with findings.noting():
            try:
                choices.append(shelf.choose(entry))
            except NotInstalled as error:
                require(not (named and strict), str(error))
                findings.notices.append(f"Left out: {error}")
    findings.problems += [
        f"`methods` has {count} entries called {name!r}; give each a `name`."
        for name, count in Counter(choice.name for choice in choices).items()
        if count > 1
    ]
    return choices


def _tasks(
    config: Config, make: Callable[..., list[Task]], findings: _Findings
) -> dict[str, list[Task]]:
    found = {}
    for name, dataset in config.datasets.items():
        columns = [
            s.column for s in config.sweeps.of(name) if isinstance(s, LabelNoise) and s.column
        ]
        with findings.noting(f"Dataset {name!r}: "):
            try:
                found[name] = make(name, dataset, columns)
            except Absent as error:
                require(dataset.optional, str(error))
                findings.notices.append(f"Left out the dataset {name!r}. {error}")
    findings.notices += [
        f"{name!r} will be downloaded; its runs and sweeps may then differ."
        for name, tasks in found.items()
        if tasks[0].facts is UNSEEN
    ]
    return found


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
