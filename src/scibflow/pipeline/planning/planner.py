"""Making the plan, from the config, the methods' manifests and a summary of each dataset."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from typing import Any

from scibflow.core.errors import InputError, require, require_choice
from scibflow.pipeline.planning.datasets import NOT_DOWNLOADED, DatasetInspector
from scibflow.pipeline.planning.grid import grid_rows
from scibflow.pipeline.planning.methods import BASELINE, ConfiguredMethod, MethodRegistry
from scibflow.pipeline.planning.paths import PathFinder, PathNotFound
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.planning.sweeps import methods_of, sweep_rows
from scibflow.pipeline.records.run import RunTableRow
from scibflow.pipeline.records.task import Task
from scibflow.pipeline.settings import scib_pipeline
from scibflow.pipeline.settings.config import DEFAULT_METHODS, Config, MethodEntry
from scibflow.pipeline.settings.files import WORKFLOW
from scibflow.pipeline.settings.manifest import NotInstalled, method_folders
from scibflow.pipeline.settings.schema import as_list, parse
from scibflow.pipeline.settings.sweeps import LabelNoise
from scibflow.pipeline.storage.layout import Layout

MOST_ROWS = 50_000


def make_plan(
    data: Mapping[str, Any],
    config_files: Sequence[Path] = (),
    *,
    conda: bool = False,
    offline: bool = False,
) -> Plan:
    """Check the config, methods, datasets and sweeps, and raise all their problems as one error.

    Parameters
    ----------
    data, config_files
        The config as it was read, and its files, beside which relative paths are looked for.
    conda
        Whether Snakemake may build methods' own environments.
    offline
        Whether to download nothing, as in a dry run.
    """
    finder = PathFinder(config_files)
    findings = _Findings()
    folders = _method_folders(data, finder, findings)
    is_translated = scib_pipeline.MARK in data
    if is_translated:
        data, findings.notices = scib_pipeline.translate(data, folders)
    config = parse(Config, dict(data), "the config")
    layout = Layout(Path(config.outdir).expanduser())
    require(not layout.root.is_file(), f"`outdir` is {layout.root}, which is a file.")

    # A dry run of a public study is a preview, made before its data or software is fetched.
    is_preview = offline and any(dataset.url for dataset in config.datasets.values())
    inspector = DatasetInspector(layout, finder, offline)
    registry = MethodRegistry(folders, layout, inspector.content, conda or is_preview)
    methods = _methods(config, registry, findings, is_translated)
    tasks_by_dataset = _tasks(config, inspector, findings)
    tasks = [task for own in tasks_by_dataset.values() for task in own]
    rows = _rows(config, tasks_by_dataset, methods, registry, findings)
    table = list(islice(rows, MOST_ROWS + 1))

    plan = Plan(config, layout, tasks, table, findings.notices, inspector)
    with findings.noting():
        _require_usable(plan, methods)
    require(not findings.problems, " ".join(dict.fromkeys(findings.problems)))
    if is_preview and not conda and plan.needs_conda:
        plan.notices.append("The real run needs `--sdm conda`, for some methods' environments.")
    return plan


@dataclass
class _Findings:
    """What to tell the user. `problems` stop the workflow, and `notices` do not."""

    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, context: str = "") -> Iterator[None]:
        """Note the block's error as a problem, and go on to find the others."""
        try:
            yield
        except (InputError, OSError) as error:
            self.problems.append(f"{context}{error}")


def _method_folders(
    data: Mapping[str, Any], finder: PathFinder, findings: _Findings
) -> dict[str, Path]:
    parents = [WORKFLOW / "methods"]
    for folder in as_list(data.get("method_dirs") or []):
        with findings.noting():
            parents.append(finder.one(str(folder)))
    return method_folders(parents)


def _methods(
    config: Config, registry: MethodRegistry, findings: _Findings, is_translated: bool
) -> list[ConfiguredMethod]:
    """Return the grid's methods. One that is not installed is a problem if the user chose it."""
    are_named = "methods" in config.model_fields_set
    entries = config.methods if are_named else [MethodEntry(method=m) for m in DEFAULT_METHODS]
    if not any(entry.method == BASELINE for entry in entries):
        entries = [MethodEntry(method=BASELINE), *entries]

    methods = []
    for entry in registry.expand(entries):
        with findings.noting():
            try:
                methods.append(registry.configure(entry))
            except NotInstalled as error:
                if are_named and not is_translated:
                    raise
                findings.notices.append(f"Left out: {error}")
    findings.problems += [
        f"`methods` has {count} entries called {name!r}; give each a `name`."
        for name, count in Counter(method.name for method in methods).items()
        if count > 1
    ]
    return methods


def _tasks(
    config: Config, inspector: DatasetInspector, findings: _Findings
) -> dict[str, list[Task]]:
    """Return the tasks of each dataset that is there."""
    found = {}
    for name, dataset in config.datasets.items():
        sweeps = [sweep for sweep in config.sweeps.of(name) if isinstance(sweep, LabelNoise)]
        columns = [sweep.column for sweep in sweeps if sweep.column]
        with findings.noting(f"Dataset {name!r}: "):
            try:
                found[name] = inspector.tasks_of(name, dataset, columns)
            except PathNotFound as error:
                if not dataset.optional:
                    raise
                findings.notices.append(f"Left out the dataset {name!r}. {error}")
    findings.notices += [
        f"{name!r} will be downloaded; its runs and sweeps may then differ."
        for name, tasks in found.items()
        if tasks[0].summary is NOT_DOWNLOADED
    ]
    return found


def _rows(
    config: Config,
    tasks_by_dataset: dict[str, list[Task]],
    methods: list[ConfiguredMethod],
    registry: MethodRegistry,
    findings: _Findings,
) -> Iterator[RunTableRow]:
    for tasks in tasks_by_dataset.values():
        for task, method in product(tasks, methods):
            yield from grid_rows(task, method, config)
    for name, tasks in tasks_by_dataset.items():
        task = tasks[0]  # sweeps use the first annotation
        for sweep in config.sweeps.of(name):
            with findings.noting(f"The sweep {sweep.title!r} on {task.name!r}: "):
                yield from sweep_rows(task, sweep, methods_of(sweep, methods, registry), config)


def _require_usable(plan: Plan, methods: list[ConfiguredMethod]) -> None:
    config = plan.config
    require(
        len(plan.table) <= MOST_ROWS,
        f"The config asks for more than {MOST_ROWS:,} runs. Use fewer seeds, levels or inputs.",
    )
    if all(dataset.optional for dataset in config.datasets.values()):
        require(plan.tasks, " ".join(plan.notices))
    if config.rescale == "controls":
        n_controls = sum(each.method.manifest.role == "control" for each in methods)
        require(n_controls > 1, "`rescale: controls` needs `controls` among the `methods`.")
    embeddings = sorted({key for task in plan.tasks for key in task.summary.embeddings})
    for each in methods:
        if each.method.manifest.reads == "obsm" and plan.tasks:
            require(embeddings, f"{each.name!r} scores what is in `obsm`, and no file has any.")
            require_choice("embedding", each.parameters["key"] or embeddings[0], embeddings)
