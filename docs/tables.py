"""Write the manual's reference tables from the schema and the manifests: `make docs`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from scibflow.pipeline.settings import config, dataset, manifest, sweeps
from scibflow.pipeline.settings.files import WORKFLOW

PAGES = [WORKFLOW / "config" / "README.md", WORKFLOW / "docs" / "methods.md"]
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.S)


def filled(page: Path) -> str:
    return BLOCK.sub(lambda found: found[1] + _table(found[2]) + found[3], page.read_text())


def _table(name: str) -> str:
    if name == "methods":
        return _markdown(["Name", "Output", "Labels", "Needs", "Notes"], _methods())
    model = next(vars(m)[name] for m in (config, dataset, manifest, sweeps) if name in vars(m))
    own = [key for key in model.model_fields if key in vars(model)["__annotations__"]]
    rows = [(f"`{key}`", _default(f := model.model_fields[key]), f.description) for key in own]
    return _markdown(["Key", "Default", "Meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, BaseModel) or field.default in (None, "", [], {}):
        return ""
    return f"`{yaml.safe_dump([field.default], default_flow_style=True).strip()[1:-1]}`"


def _methods() -> Iterable[list[str]]:
    folders = manifest.method_folders([WORKFLOW / "methods"])
    methods = sorted(
        map(manifest.Method.read, folders.values()), key=lambda m: m.manifest.role == "control"
    )
    for method in methods:
        about, software = method.manifest, method.manifest.environment
        needs = "`--sdm conda`" if software.conda else software.install and f"`{software.install}`"
        labels = "yes" if about.takes_labels else ""
        yield [f"`{method.name}`", ", ".join(about.outputs), labels, needs or "", about.about]


def _markdown(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path))
