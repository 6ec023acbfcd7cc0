"""Translating a config file of scib-pipeline into one of scibflow."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import Field, NonNegativeInt

from scibflow.pipeline.settings.schema import ListOf, Scaling, Schema, parse

# A config with this key is scib-pipeline's.
MARK = "DATA_SCENARIOS"
# scib-pipeline's lower-case keys, which are not needed here. Any other such key is scibflow's.
IGNORED_KEYS = {"r_env", "py_env", "unintegrated_metrics", "timing"}
RENAMED_METHODS = {"seurat": "seurat_cca", "seuratrpca": "seurat_rpca"}


class ScibScenario(Schema):
    """An entry of scib-pipeline's `DATA_SCENARIOS`: a dataset.

    Attributes
    ----------
    file, batch_key, label_key
        As in scibflow's `datasets`.
    organism, assay
        Accepted, and not used.
    """

    file: str
    batch_key: str
    label_key: str
    organism: str | None = None
    assay: str | None = None


class ScibMethod(Schema):
    """An entry of scib-pipeline's `METHODS`.

    Attributes
    ----------
    no_scale
        Whether the method runs on unscaled input only.
    output_type, R, use_celltype
        Accepted, and not used: the method's own folder settles these.
    """

    output_type: ListOf[str] = []
    R: bool = False
    no_scale: bool = False
    use_celltype: bool = False


class ScibConfig(Schema):
    """The upper-case keys of a scib-pipeline config.

    Attributes
    ----------
    ROOT
        Where everything is written.
    DATA_SCENARIOS, METHODS
        The datasets and the methods, by name.
    FEATURE_SELECTION
        The number of variable genes in each feature set, by name; 0 means all genes.
    SCALING
        Any of `unscaled` and `scaled`.
    """

    ROOT: str = "results"
    DATA_SCENARIOS: dict[str, ScibScenario]
    FEATURE_SELECTION: dict[str, NonNegativeInt] = Field({"hvg": 2000}, min_length=1)
    SCALING: ListOf[Scaling] = ["unscaled"]
    METHODS: dict[str, ScibMethod | None] = {}


def translate(
    data: Mapping[str, Any], methods: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return scibflow's config for a scib-pipeline one, and the notices to show the user.

    `methods` names those that scibflow has. scibflow's keys may stand in `data` too, and win.
    """
    scib_keys = {key: value for key, value in data.items() if not key.islower()}
    overrides = {
        key: value for key, value in data.items() if key.islower() and key not in IGNORED_KEYS
    }
    scib = parse(ScibConfig, scib_keys, "the scib-pipeline config")

    entries = _method_entries(scib)
    config = {
        "datasets": _datasets(scib),
        "methods": [entry for entry in entries if entry["method"] in methods],
        "features": _features(scib),
        "scaling": scib.SCALING,
        "outdir": scib.ROOT,
        # As scib-pipeline runs them.
        "seeds": [0],
        "dimensions": "native",
        "rules": "published",
        "labels": {"unknown": 0, "shuffled": 0},
    }

    notices = []
    if lacking := [entry["method"] for entry in entries if entry["method"] not in methods]:
        notices.append(f"scibflow lacks these methods, so they are left out: {', '.join(lacking)}.")
    return config | overrides, notices


def _datasets(scib: ScibConfig) -> dict[str, dict[str, Any]]:
    """Return scibflow's `datasets`: one for each scenario and each number of variable genes."""
    hvg_sizes = {selection: size for selection, size in scib.FEATURE_SELECTION.items() if size}
    datasets = {}
    for name, scenario in scib.DATA_SCENARIOS.items():
        entry = scenario.model_dump(include={"file", "batch_key", "label_key"})
        if len(hvg_sizes) > 1:
            for selection, size in hvg_sizes.items():
                datasets[f"{name} ({selection})"] = entry | {"n_hvg": size}
        else:
            datasets[name] = entry | {"n_hvg": max(hvg_sizes.values(), default=None)}
    return datasets


def _features(scib: ScibConfig) -> list[str]:
    """Return the feature sets, `hvg` and `full`, that `FEATURE_SELECTION` asks for."""
    sizes = scib.FEATURE_SELECTION.values()
    features = []
    if any(size > 0 for size in sizes):
        features.append("hvg")
    if 0 in sizes:
        features.append("full")
    return features


def _method_entries(scib: ScibConfig) -> list[dict[str, Any]]:
    """Return an entry of scibflow's `methods` for each of `METHODS`, even those that it lacks."""
    entries = []
    for name, options in scib.METHODS.items():
        is_unscaled_only = options is not None and options.no_scale
        entries.append(
            {
                "method": RENAMED_METHODS.get(name, name),
                "scaling": "unscaled" if is_unscaled_only else [],
            }
        )
    return entries
