"""Methods, found by folder and described by `method.yaml`. No method's code is imported here."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from scibflow.errors import InputError, require, require_choice
from scibflow.pipeline.schema import ListOf, Schema, parse

MANIFEST, SCRIPT = "method.yaml", "method.py"


class Resources(Schema):
    threads: PositiveInt = Field(8, description="The most threads that it can use.")
    base_mb: PositiveInt = Field(1000, description="Memory on tiny data.")
    dense_copies: NonNegativeFloat = Field(0, description="Dense float32 copies of its input.")
    minutes: PositiveFloat = Field(5, description="Time to allow per 10,000 cells x 2000 genes.")


class Environment(Schema):
    packages: ListOf[str] = Field([], description="Distributions that it needs.")
    install: str | None = Field(None, description="The command that installs them.")


class Manifest(Schema):
    title: str = Field(description="The name in figures.")
    citation: str = Field("", description="The paper to cite.")
    outputs: ListOf[Literal["embedding", "expression", "graph"]] = Field(
        ["embedding"], min_length=1
    )
    reads: Literal["log", "counts"] = Field("log", description="What `adata.X` holds.")
    takes_labels: bool = Field(False, description="Whether it gets `obs['label']`.")
    scales_itself: bool = Field(False, description="Whether it scales the sparse input itself.")
    deterministic: bool = Field(False, description="Whether one seed is enough.")
    baseline: bool = Field(False, description="Whether it leaves the batches as they are.")
    dimensions: PositiveInt = Field(30, description="Its own default, for `dimensions: native`.")
    parameters: dict[str, Any] = Field({}, description="Every parameter, with its default.")
    resources: Resources = Resources()
    environment: Environment = Environment()


@dataclass(frozen=True)
class Method:
    folder: Path
    manifest: Manifest

    @classmethod
    def read(cls, folder: Path) -> "Method":
        path = folder / MANIFEST
        try:
            data = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        require((folder / SCRIPT).is_file(), f"The method folder {folder} has no {SCRIPT}.")
        return cls(folder, parse(Manifest, data, str(path)))

    @property
    def name(self) -> str:
        return self.folder.name

    def files(self) -> list[Path]:
        """Return all that it may read from its folder, but the manifest."""
        paths = [
            path for path in self.folder.rglob("*") if path.is_file() and path.name != MANIFEST
        ]
        ignored = ".", "__pycache__"
        return [
            p
            for p in paths
            if not any(part.startswith(ignored) for part in p.relative_to(self.folder).parts)
        ]

    def versions(self) -> dict[str, str]:
        """Return the version of each package that it needs, or refuse if one is missing."""
        environment = self.manifest.environment
        try:
            return {package: metadata.version(package) for package in environment.packages}
        except metadata.PackageNotFoundError as error:
            command = environment.install or f"pip install {' '.join(environment.packages)}"
            raise InputError(
                f"The method {self.name!r} needs {error.name}. Run `{command}`, "
                "or leave it out of `methods`."
            ) from None

    def parameters(self, changes: dict[str, Any]) -> dict[str, Any]:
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
    """Find the methods by name; a later parent's replaces an earlier one's."""
    return {
        path.parent.name: path.parent
        for parent in parents
        for path in sorted(parent.glob(f"*/{MANIFEST}"))
    }
