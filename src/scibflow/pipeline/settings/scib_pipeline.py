"""scib-pipeline's config files, read as ours."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import Field, NonNegativeInt

from scibflow.pipeline.settings.schema import ListOf, Scaling, Schema, parse

MARK = "DATA_SCENARIOS"
OUR_NAMES = {"seurat": "seurat_cca", "seuratrpca": "seurat_rpca"}


class Scenario(Schema):
    file: str
    batch_key: str
    label_key: str
    organism: str | None = None
    assay: str | None = None


class TheirMethod(Schema):
    output_type: ListOf[str] = []
    R: bool = False
    no_scale: bool = False
    use_celltype: bool = False


class TheirConfig(Schema):
    ROOT: str = "results"
    DATA_SCENARIOS: dict[str, Scenario]
    FEATURE_SELECTION: dict[str, NonNegativeInt] = Field({"hvg": 2000}, min_length=1)
    SCALING: ListOf[Scaling] = ["unscaled"]
    METHODS: dict[str, TheirMethod | None] = {}


def translate(
    data: Mapping[str, Any], methods: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return our config, and what the user should be told. Our own keys may stand beside theirs."""
    ignored = {"r_env", "py_env", "unintegrated_metrics", "timing"}
    ours = {key: value for key, value in data.items() if key.islower() and key not in ignored}
    given = {key: value for key, value in data.items() if not key.islower()}
    theirs = parse(TheirConfig, given, "the scib-pipeline config")

    sizes: dict[str, int | None] = {
        name: size for name, size in theirs.FEATURE_SELECTION.items() if size
    }
    datasets = {
        name if len(sizes) < 2 else f"{name} ({selection})": {
            **scenario.model_dump(include={"file", "batch_key", "label_key"}),
            "n_hvg": size,
        }
        for name, scenario in theirs.DATA_SCENARIOS.items()
        for selection, size in (sizes or {"": None}).items()
    }
    entries = [
        {"method": OUR_NAMES.get(name, name), "scaling": "unscaled" if how and how.no_scale else []}
        for name, how in theirs.METHODS.items()
    ]
    lacking = [str(entry["method"]) for entry in entries if entry["method"] not in methods]
    config = {
        "datasets": datasets,
        "methods": [entry for entry in entries if entry["method"] in methods],
        "features": ["hvg"] * bool(sizes) + ["full"] * (0 in theirs.FEATURE_SELECTION.values()),
        "scaling": theirs.SCALING,
        "outdir": theirs.ROOT,
        # As scib-pipeline runs them.
        "seeds": [0],
        "dimensions": "native",
        "rules": "published",
        "labels": {"unknown": 0, "shuffled": 0},
    }
    notices = [f"scibflow lacks these methods, so they are left out: {', '.join(lacking)}."]
    return config | ours, notices * bool(lacking)
