"""From the config's `methods` to methods that are ready to run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from scibflow.core.errors import require, require_choice
from scibflow.pipeline.settings.config import MethodEntry
from scibflow.pipeline.settings.files import read_config
from scibflow.pipeline.settings.manifest import MANIFEST, Method, MethodDigest, NotInstalled
from scibflow.pipeline.storage.content import ContentDigests
from scibflow.pipeline.storage.layout import Layout

BASELINE = "unintegrated"
# In `methods`, this name stands for every method whose role is `control`.
CONTROLS = "controls"


@dataclass(frozen=True)
class ConfiguredMethod:
    """An entry of `methods`, checked against the method's manifest.

    Attributes
    ----------
    entry, method
        What the config says, and the method's folder.
    parameters
        The manifest's defaults, with the entry's changes.
    digest
        A digest of the method's files, packages and declared behaviour.
    start
        The method that it goes on from.
    """

    entry: MethodEntry
    method: Method
    parameters: dict[str, Any]
    digest: MethodDigest
    start: ConfiguredMethod | None

    @property
    def name(self) -> str:
        """Its name in the results. A user's own embedding goes by its key in `obsm`."""
        if self.entry.name:
            return self.entry.name
        if self.method.manifest.reads == "obsm" and self.parameters["key"]:
            return self.parameters["key"]
        return self.method.name


@dataclass(frozen=True)
class MethodRegistry:
    """The methods' `folders` by name. `conda` says that Snakemake may build environments."""

    folders: dict[str, Path]
    layout: Layout
    content: ContentDigests
    conda: bool

    def expand(self, entries: list[MethodEntry]) -> list[MethodEntry]:
        """Put an entry for each control in place of `controls`."""
        expanded = []
        for entry in entries:
            names = self._controls if entry.method == CONTROLS else [entry.method]
            expanded += [entry.model_copy(update={"method": name}) for name in names]
        return expanded

    def configure(self, entry: MethodEntry, followers: tuple[str, ...] = ()) -> ConfiguredMethod:
        """Check an entry. `followers` are the methods that start from this one."""
        require_choice("method", entry.method, [*self.folders, CONTROLS])
        require(entry.method not in followers, f"The method {entry.method!r} starts from itself.")
        method = Method.read(self.folders[entry.method])
        method_digest = method.digest(self.content)
        self._require_conda(method)
        start = None
        if method.manifest.starts_from:
            first = MethodEntry(method=method.manifest.starts_from)
            start = self.configure(first, (*followers, entry.method))
        parameters = method.parameters(entry.parameters)
        return ConfiguredMethod(entry, method, parameters, method_digest, start)

    @cached_property
    def _controls(self) -> list[str]:
        # Only the role is read, so a mistake in the manifest of an unused method stops nothing.
        return [
            name
            for name, folder in self.folders.items()
            if read_config(folder / MANIFEST).get("role") == "control"
        ]

    def _require_conda(self, method: Method) -> None:
        """Building an environment takes minutes and gigabytes, so the user must ask for it once."""
        if method.conda_file and not (self.conda or self.layout.has_runs_of(method.name)):
            raise NotInstalled(
                f"The method {method.name!r} runs in an environment of its own. Add `--sdm conda` "
                "to your command, and Snakemake will build it; or leave it out of `methods`."
            )
