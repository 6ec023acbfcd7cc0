"""The config's method entries, checked against their manifests."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scibflow.core.errors import require, require_choice
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.naming import code_digest, digest, files_digest
from scibflow.pipeline.settings.config import MethodEntry
from scibflow.pipeline.settings.manifest import Method, NotInstalled

BASELINE, CONTROLS = "unintegrated", "controls"
BEHAVIOUR = {"outputs", "reads", "takes_labels", "scales_itself", "maps", "role", "dimensions"}


@dataclass(frozen=True)
class Choice:
    entry: MethodEntry
    method: Method
    parameters: dict[str, Any]
    code: str
    start: Choice | None

    @property
    def name(self) -> str:
        key = self.method.manifest.reads == "obsm" and self.parameters["key"]
        return self.entry.name or key or self.method.name


@dataclass(frozen=True)
class Shelf:
    """The methods that there are. `conda` says that Snakemake will build environments."""

    folders: dict[str, Path]
    layout: Layout
    conda: bool

    def expand(self, entries: list[MethodEntry]) -> list[MethodEntry]:
        """Put the baseline first, and the controls in place of their common name."""
        expanded = (
            [] if any(e.method == BASELINE for e in entries) else [MethodEntry(method=BASELINE)]
        )
        for entry in entries:
            controls = [name for name in self.folders if name.startswith("control_")]
            names = controls if entry.method == CONTROLS else [entry.method]
            expanded += [entry.model_copy(update={"method": name}) for name in names]
        return expanded

    def choose(self, entry: MethodEntry, children: tuple[str, ...] = ()) -> Choice:
        require_choice("method", entry.method, [*self.folders, CONTROLS])
        require(entry.method not in children, f"The method {entry.method!r} starts from itself.")
        method = Method.read(self.folders[entry.method])
        manifest, versions = method.manifest, method.versions()
        self._require_environment(method)
        own_code = code_digest("own methods") if "scibflow" in versions else None
        behaviour = manifest.model_dump(include=BEHAVIOUR)
        code = digest(
            files_digest(method.files()), behaviour, versions, method.environment_id, own_code
        )
        start = None
        if manifest.starts_from:
            start = self.choose(MethodEntry(method=manifest.starts_from), (*children, entry.method))
        return Choice(entry, method, method.parameters(entry.parameters), code, start)

    def _require_environment(self, method: Method) -> None:
        if not method.environment_id:
            return
        record = self.layout.environment(method.environment_id)
        if record.exists() and not Path(record.read_text().strip(), "conda-meta").is_dir():
            record.unlink()  # the environment was deleted, so Snakemake must build it again
        if not (self.conda or record.exists()):
            raise NotInstalled(
                f"The method {method.name!r} runs in an environment of its own. Add `--sdm conda` "
                "to your command, and Snakemake will build it; or leave it out of `methods`."
            )
