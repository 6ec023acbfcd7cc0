"""The run table, from the config, the manifests and one small file of facts per dataset."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from scibflow.errors import InputError, require, require_choice
from scibflow.pipeline import store
from scibflow.pipeline.config import Config, Dataset, MethodEntry
from scibflow.pipeline.manifest import Method, method_folders
from scibflow.pipeline.naming import code_digest, digest, files_digest, slug
from scibflow.pipeline.records import Facts, Layout, Run, Task
from scibflow.pipeline.schema import parse

BASELINE = "unintegrated"
Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan:
    config: Config
    layout: Layout
    tasks: dict[str, Task]
    table: list[Run]

    @cached_property
    def runs(self) -> dict[str, Run]:
        """The runs to make, by id."""
        return {run.id: run for run in self.table if not run.reason}

    @cached_property
    def report_id(self) -> str:
        rows = [(run.id, run.name, run.title, run.reason) for run in self.table]
        return digest(rows, self.config.model_dump(), self.layout.scoring, code_digest("report"))

    def figures(self) -> list[Path]:
        names = list(self.config.datasets)
        figures = [
            self.layout.figure(*pair) for pair in product(["summary", "batch_vs_bio"], names)
        ]
        return figures + [self.layout.figure("across_datasets")] * (len(names) > 1)


@dataclass(frozen=True)
class _Choice:
    """A `methods` entry, checked against its manifest."""

    name: str
    entry: MethodEntry
    method: Method
    parameters: dict[str, Any]
    code: str


def make_plan(data: Mapping[str, Any], methods: Path, config_files: Sequence[Path] = ()) -> Plan:
    """Check the config, methods and datasets, and report all their problems in one error."""
    config = parse(Config, dict(data), "the config")
    scoring = digest(code_digest("score"), config.scored, _engine_version(config.metrics.engine))
    layout = Layout(Path(config.outdir).expanduser(), scoring)
    require(not layout.root.is_file(), f"`outdir` is {layout.root}, which is a file.")
    locate = partial(_locate, beside=[Path(file).parent for file in config_files])
    problems: list[str] = []

    def attempt(jobs: Iterable[Callable[[], Result]]) -> list[Result]:
        results = []
        for job in jobs:
            try:
                results.append(job())
            except InputError as error:
                problems.append(str(error))
        return results

    folders = method_folders([methods, *attempt(partial(locate, d) for d in config.method_dirs)])
    choices = attempt(partial(_choose, entry, folders) for entry in _with_baseline(config.methods))
    problems += [
        f"`methods` has {count} entries called {name!r}; give each its own `name`."
        for name, count in Counter(choice.name for choice in choices).items()
        if count > 1
    ]
    tasks = attempt(partial(_task, *item, locate, layout) for item in config.datasets.items())
    require(not problems, " ".join(dict.fromkeys(problems)))
    table = [run for task, choice in product(tasks, choices) for run in _runs(task, choice, config)]
    return Plan(config, layout, {task.id: task for task in tasks}, table)


def _engine_version(engine: str) -> str | None:
    try:
        return None if engine == "scibflow" else metadata.version(engine)
    except metadata.PackageNotFoundError:
        raise InputError("`engine: scib` needs the scib package. Run `make scib`.") from None


def _locate(name: str, beside: Sequence[Path]) -> Path:
    """Find a path from the working directory or from beside a config file, but not from both."""
    path = Path(name).expanduser()
    places = list(dict.fromkeys((base / path).absolute() for base in [Path(), *beside]))
    found = list({place.resolve(): place for place in places if place.exists()}.values())
    require(bool(found), f"There is no {' and no '.join(map(str, places))}.")
    require(
        len(found) == 1, f"{name!r} could be {' or '.join(map(str, found))}. Give the whole path."
    )
    return found[0]


def _with_baseline(entries: list[MethodEntry]) -> list[MethodEntry]:
    listed = any(entry.method == BASELINE for entry in entries)
    return entries if listed else [MethodEntry(method=BASELINE), *entries]


def _choose(entry: MethodEntry, folders: dict[str, Path]) -> _Choice:
    require_choice("method", entry.method, folders)
    method = Method.read(folders[entry.method])
    versions = method.versions()
    behaviour = method.manifest.model_dump(
        include={"outputs", "reads", "takes_labels", "scales_itself", "dimensions"}
    )
    own_code = code_digest("own methods") if "scibflow" in versions else None
    code = digest(files_digest(method.files()), behaviour, versions, own_code)
    return _Choice(
        entry.name or method.name, entry, method, method.parameters(entry.parameters), code
    )


def _task(name: str, dataset: Dataset, locate: Callable[[str], Path], layout: Layout) -> Task:
    try:
        file = None if dataset.file is None else locate(dataset.file)
        state = file and (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        settings = dataset.model_dump(exclude={"file"})
        task_id = f"{slug(name)}-{digest(state, settings, code_digest('task'))}"
        if not layout.facts(task_id).exists():
            from scibflow.pipeline.sources import inspect  # only a new dataset pays for anndata

            store.write_json(asdict(inspect(dataset, file)), layout.facts(task_id))
    except (InputError, OSError) as error:
        raise InputError(f"Dataset {name!r}: {error}") from None
    return Task(name, task_id, dataset, file, Facts(**store.read_json(layout.facts(task_id))))


def _runs(task: Task, choice: _Choice, config: Config) -> Iterator[Run]:
    manifest, entry = choice.method.manifest, choice.entry
    labels = config.labels if manifest.takes_labels else None
    random_labels = labels is not None and labels.unknown + labels.shuffled > 0
    seeds = dict.fromkeys(config.seeds) if random_labels or not manifest.deterministic else [0]
    dimensions = None if config.dimensions == "native" else config.dimensions
    # The baseline is in every table, even of a grid that is all scaled.
    scalings = dict.fromkeys(["unscaled"] * manifest.baseline + list(config.scaling))
    only_set = "hvg" if "hvg" in config.features else "full"

    for features, scaling in product(dict.fromkeys(config.features), scalings):
        run = Run(
            task, choice.name, choice.method, choice.code, choice.parameters,
            features, scaling, labels, 0, dimensions,
        )  # fmt: skip
        if reason := _left_out(run, entry, only_set):
            yield replace(run, reason=reason)
        else:
            yield from (replace(run, seed=seed) for seed in seeds)


def _left_out(run: Run, entry: MethodEntry, only_set: str) -> str:
    manifest, task = run.method.manifest, run.task
    if manifest.reads == "counts" and task.facts.counts is None:
        return "the method reads counts, and the dataset has none"
    if run.scaling == "scaled" and manifest.reads == "counts":
        return "the method reads counts, which are not scaled"
    if run.scaling == "scaled" and manifest.baseline:
        return "scaling within batches is already a correction"
    if task.has_one_feature_set and run.features != only_set:
        return f"hvg and full are the same {task.facts.n_genes} features"
    if entry.features and run.features not in entry.features and not task.has_one_feature_set:
        return "the config limits the method's features"
    if entry.scaling and run.scaling not in entry.scaling:
        return "the config limits the method's scaling"
    return ""
