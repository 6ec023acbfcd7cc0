"""From a dataset's entry to its tasks: finding its files, and their facts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from glob import glob
from pathlib import Path
from typing import Any

from scibflow.core.errors import InputError, require
from scibflow.pipeline import store
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.naming import code_digest, digest, slug
from scibflow.pipeline.records import Facts, Files, Task
from scibflow.pipeline.settings.dataset import Dataset

# What a dry run assumes of a file that it has not downloaded.
UNSEEN = Facts(20_000, 20_000, 40_000_000, "not downloaded yet", True, {}, {}, [])


class Absent(InputError):
    """A path leads to nothing."""


@dataclass(frozen=True)
class Finder:
    """Finds a path from the working directory or from beside a config file, but not from both."""

    config_files: Sequence[Path]

    def every(self, name: str) -> list[Path]:
        path = Path(name).expanduser()
        bases = [Path(), *(Path(file).parent for file in self.config_files)]
        places = list(dict.fromkeys((base / path).absolute() for base in bases))
        matches = [[p] if p.exists() else sorted(map(Path, glob(str(p)))) for p in places]  # noqa: PTH207
        found = list({paths[0].resolve(): paths for paths in matches if paths}.values())
        if not found:
            raise Absent(f"There is no {' and no '.join(map(str, places))}.")
        choices = " or ".join(str(paths[0]) for paths in found)
        require(len(found) == 1, f"{name!r} could be {choices}. Give the whole path.")
        return found[0]

    def one(self, name: str) -> Path:
        paths = self.every(name)
        require(len(paths) == 1, f"{name!r} matches {len(paths)} paths; give one.")
        return paths[0]


def tasks_of(
    name: str, dataset: Dataset, columns: list[str], find: Finder, layout: Layout, offline: bool
) -> list[Task]:
    """Return a task per annotation. `columns` are any others that the sweeps read."""
    files = Files(
        _parts(dataset, find, offline), find.one(dataset.metadata) if dataset.metadata else None
    )
    matrix = dataset.model_dump(
        include={"simulate", "batch_key", "counts", "lognorm", "assay", "n_hvg", "max_cells"}
    )
    states = [_state(path) for path in [*files.parts.values(), *filter(None, [files.metadata])]]
    strata = dataset.max_cells and dataset.label_key[:1]
    data = f"{slug(name)}-{digest(list(files.parts), states, matrix, strata, code_digest('task'))}"
    keys = digest(dataset.label_key, dataset.condition_key, dataset.pseudotime_key, columns)
    facts_file, cells_file = layout.facts(data, keys), layout.cells(data, keys)
    if not (files.parts or dataset.simulate):
        facts = UNSEEN
    else:
        if not (facts_file.exists() and cells_file.exists()):
            from anndata import AnnData  # only a new dataset pays for these imports

            from scibflow.pipeline.data.facts import inspect

            facts, cells = inspect(dataset, files, columns)
            store.write_h5ad(AnnData(obs=cells), cells_file)
            store.write_json(asdict(facts), facts_file)
        facts = Facts(**store.read_json(facts_file))
    several = len(dataset.label_key) > 1
    return [
        Task(f"{name}: {key}" if several else name, data, keys, dataset, files, facts, key or None)
        for key in dict.fromkeys(dataset.label_key or [""])
    ]


def _parts(dataset: Dataset, find: Finder, offline: bool) -> dict[str, Path]:
    try:
        found = [(name, path) for name, text in dataset.file.items() for path in find.every(text)]
    except Absent:
        if not dataset.url:
            raise
        found = []
    if dataset.url and not found:
        from scibflow.pipeline.data import downloads

        path = downloads.cached(dataset.url, dataset.sha256)
        if not path.exists() and offline:
            return {}
        return {
            path.stem: path if path.exists() else downloads.download(dataset.url, dataset.sha256)
        }
    paths = [path for _, path in found]
    require(len(set(paths)) == len(paths), "`file` lists a file twice.")
    names = [
        short if dataset.file[name] == name else name
        for (name, _), short in zip(found, _short_names(paths), strict=True)
    ]
    require(len(set(names)) == len(names), "Each name under `file` must stand for one file.")
    return dict(zip(names, paths, strict=True))


def _short_names(paths: list[Path]) -> list[str]:
    """Name files by the last piece of their paths in which all differ: a/outs/x.h5 is `a`."""
    for pieces in zip(*([p.stem, *reversed(p.parent.parts)] for p in paths), strict=False):
        if len(set(pieces)) == len(paths):
            return list(pieces)
    return [str(path) for path in paths]


def _state(path: Path) -> list[Any]:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
