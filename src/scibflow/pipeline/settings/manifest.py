"""Methods, found by folder and described by `method.yaml`. No method's code is imported here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from scibflow.core.errors import InputError, require, require_choice
from scibflow.pipeline.settings.files import read_config
from scibflow.pipeline.settings.schema import ListOf, Schema, parse
from scibflow.pipeline.storage.content import ContentDigests, files_in
from scibflow.pipeline.storage.naming import digest

MANIFEST = "method.yaml"
CODE_SUFFIXES = {".py", ".R"}
# The keys of a manifest that can change the method's output.
BEHAVIOUR = {
    "version",
    "outputs",
    "reads",
    "takes_labels",
    "scales_itself",
    "maps",
    "role",
    "dimensions",
}


class NotInstalled(InputError):
    """A method's software is missing; the message has the command that installs it."""


class Resources(Schema):
    """A manifest's `resources`: what the threads, memory and time of its jobs are based on."""

    threads: PositiveInt = Field(8, description="The most threads that it can use.")
    base_mb: PositiveInt = Field(500, description="Its memory on tiny data.")
    dense_copies: NonNegativeFloat = Field(0, description="Dense float32 copies of its input.")
    minutes: PositiveFloat = Field(1, description="One thread's time on 10,000 x 2000 values.")
    gpu: bool = Field(False, description="It uses a GPU if its job has one.")


class Environment(Schema):
    """A manifest's `environment`: the software that the method needs."""

    packages: ListOf[str] = Field([], description="What it needs; a new version reruns it.")
    install: str | None = Field(None, description="The command to show if one is missing.")
    conda: str | None = Field(None, description="A file that describes an environment of its own.")


class Manifest(Schema):
    """A method's `method.yaml`: what it reads, what it gives, and what it needs."""

    title: str = Field(description="The name in figures.")
    citation: str = Field("", description="The paper to cite.")
    about: str = Field("", description="A line for the table of methods.")
    version: PositiveInt = Field(
        1, description="Raise it to have it run again after a change outside its folder."
    )
    script: str | None = Field(None, description="Its script, if not `method.py` or `method.R`.")
    outputs: ListOf[Literal["embedding", "expression", "graph"]] = Field(
        ["embedding"], min_length=1, description="Any of `embedding`, `expression` and `graph`."
    )
    reads: Literal["log", "counts", "obsm"] = Field(
        "log", description="What `X` holds: `log` values, `counts`, or the user's `obsm[key]`."
    )
    takes_labels: bool = Field(False, description="It gets `obs['label']`, with missing values.")
    takes_scaled: bool = Field(True, description="It has a run on scaled input.")
    scales_itself: bool = Field(
        False, description="It gets sparse, unscaled input, and z-scores if `settings.scale`."
    )
    deterministic: bool = Field(False, description="One seed is enough.")
    maps: bool = Field(False, description="Its script has `map_query`, for reference mapping.")
    starts_from: str | None = Field(
        None, description="A method whose `uns['state']` it gets, from a run made once."
    )
    role: Literal["method", "baseline", "control"] = Field(
        "method", description="A `control` runs once, on true labels, and takes no rank."
    )
    fewest_cells: PositiveInt = Field(1, description="It does not apply if a batch has fewer.")
    dimensions: PositiveInt = Field(30, description="Its own default, for `dimensions: native`.")
    parameters: dict[str, Any] = Field({}, description="Its function's keywords, with defaults.")
    resources: Resources = Field(Resources(), description="What its jobs ask for.")
    environment: Environment = Field(Environment(), description="Its software.")


class MethodDigest(NamedTuple):
    """Digests of all that can change a method's output.

    Attributes
    ----------
    code
        Of its scripts and the versions of its packages.
    rest
        Of its other files, and of the manifest's keys in `BEHAVIOUR`.
    """

    code: str
    rest: str


@dataclass(frozen=True)
class Method:
    """An integration method, as its folder describes it.

    Attributes
    ----------
    folder
        The folder, whose name is the method's.
    manifest
        Its checked `method.yaml`.
    script
        The file that defines `integrate`, which may be in another method's folder.
    """

    folder: Path
    manifest: Manifest
    script: Path

    @classmethod
    def read(cls, folder: Path) -> "Method":
        """Read a method's folder, and check that the files which its manifest names exist."""
        path = folder / MANIFEST
        manifest = parse(Manifest, read_config(path), str(path))
        names = [manifest.script] if manifest.script else ["method.py", "method.R"]
        scripts = [(folder / name).resolve() for name in names if (folder / name).is_file()]
        require(scripts, f"The method folder {folder} has no {' or '.join(names)}.")
        method = cls(folder, manifest, scripts[0])
        if method.conda_file:
            require(method.conda_file.is_file(), f"{path} names {method.conda_file}: no such file.")
        return method

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def conda_file(self) -> Path | None:
        """The file that describes its own conda environment, if it has one."""
        conda = self.manifest.environment.conda
        return (self.folder / conda).resolve() if conda else None

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files that it may read: its folder's, through links too, and code by its script."""
        found = {"script": self.script}
        for path in files_in(self.folder, skipped=(".", "__pycache__")):
            if path.name != MANIFEST:
                found[f"folder/{path.relative_to(self.folder)}"] = path
        for path in self.script.parent.glob("[!.]*"):
            if path.suffix in CODE_SUFFIXES and path.is_file():
                found[f"beside the script/{path.name}"] = path
        if self.conda_file:
            found["environment"] = self.conda_file
        return found

    def digest(self, content: ContentDigests) -> MethodDigest:
        """Digest the method's files, the versions of its packages, and its declared behaviour."""
        code: dict[str, str] = {}
        other_files: dict[str, str] = {}
        for name, path in self.files.items():
            if path.suffix in CODE_SUFFIXES:
                code[name] = content.of(path)
            else:
                other_files[name] = content.of(path)
        behaviour = self.manifest.model_dump(include=BEHAVIOUR)
        return MethodDigest(code=digest(code, self.versions()), rest=digest(other_files, behaviour))

    def versions(self) -> dict[str, str]:
        """Return the version of each package that it needs, or refuse if one is missing."""
        environment = self.manifest.environment
        if self.conda_file:
            # Its environment may not be built yet, so read the lines such as `- name=1.2`.
            pins = dict(re.findall(r"- ([\w.-]+)==?([\w.]+)", self.conda_file.read_text()))
            return {package: pins.get(package, "not pinned") for package in environment.packages}
        try:
            return {package: metadata.version(package) for package in environment.packages}
        except metadata.PackageNotFoundError as error:
            command = environment.install or f"pip install {' '.join(environment.packages)}"
            installs_extra = "'.[" in command  # as in pip install '.[scvi]'
            where = " in a clone (an extra of scibflow)" if installs_extra else ""
            raise NotInstalled(
                f"The method {self.name!r} needs {error.name}. Run `{command}`{where}, "
                "or leave it out of `methods`."
            ) from None

    def parameters(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return the manifest's parameters, with the config's `changes` checked and made."""
        defaults = self.manifest.parameters
        for key in changes:
            require_choice(f"{self.name} parameter", key, defaults)
        return defaults | {key: self._like_default(key, value) for key, value in changes.items()}

    def _like_default(self, key: str, value: Any) -> Any:
        """Give a number its default's type: YAML reads `1e-3` as text, and 2 as no float."""
        kind = type(self.manifest.parameters[key])
        if kind not in (bool, int, float):
            return value
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise InputError(f"{self.name}'s {key!r}: {problem} (got {value!r}).") from None


def method_folders(parents: Iterable[Path]) -> dict[str, Path]:
    """Return the method folders in `parents`, by name. Of two with one name, the later wins."""
    return {
        path.parent.name: path.parent
        for parent in parents
        for path in sorted(parent.glob(f"*/{MANIFEST}"))
    }
