"""The config's schema. `config/README.md` explains it to users."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from scibflow.catalog import ALWAYS_SCORED, METRICS, PANELS, Panel
from scibflow.errors import require, require_choice
from scibflow.pipeline.schema import ListOf, Schema, as_list

Features = Literal["hvg", "full"]
Scaling = Literal["unscaled", "scaled"]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _known_metric(name: str) -> str:
    require_choice("metric", name, METRICS)
    return name


MetricName = Annotated[str, AfterValidator(_known_metric)]
DEFAULT_METHODS = ["coralysis", "stacas", "ss_stacas", "harmony", "scanorama", "scvi"]


class Simulation(Schema):
    n_cells: int = Field(1000, ge=20, description="Cells in all.")
    n_genes: int = Field(1000, ge=2, description="Genes.")
    n_batches: int = Field(3, ge=2, description="Batches, of equal size.")
    n_types: int = Field(5, ge=2, description="Cell types, of unequal size.")
    batch_effect: NonNegativeFloat = Field(0.15, description="Size of the batches' log factors.")
    type_effect: NonNegativeFloat = Field(0.5, description="Size of the types' log factors.")
    seed: Seed = Field(0, description="Seed of the simulation.")


class Dataset(Schema):
    file: str | None = Field(None, description="An .h5ad file.")
    simulate: Simulation | None = Field(None, description="Simulated data, in place of a file.")
    batch_key: str = Field(description="The obs column of batches.")
    label_key: str = Field(description="The obs column of true cell types.")
    pseudotime_key: str | None = Field(None, description="The obs column for `trajectory`.")
    counts: str = Field("auto", description="Where counts are: auto, X, raw, a layer, or none.")
    lognorm: str = Field("auto", description="Where log-normalised values are; same choices.")
    assay: Literal["rna", "adt", "cytof"] = Field("rna", description="How to normalise counts.")
    n_hvg: int = Field(2000, ge=2, description="Genes in the `hvg` feature set.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require((self.file is None) != (self.simulate is None), "Give either `file` or `simulate`.")
        require(self.batch_key != self.label_key, "`batch_key` and `label_key` must differ.")
        return self


class MethodEntry(Schema):
    method: str = Field(description="The method's folder.")
    name: str | None = Field(None, description="Its name in the results, if not the folder's.")
    parameters: dict[str, Any] = Field({}, description="Changes to the manifest's defaults.")
    features: ListOf[Features] | None = Field(None, description="Run only these of `features`.")
    scaling: ListOf[Scaling] | None = Field(None, description="Run only these of `scaling`.")


class LabelDamage(Schema):
    unknown: Share = Field(0.15, description="Share of all cells that lose their label.")
    shuffled: Share = Field(0.2, description="Share of all cells whose labels are then permuted.")

    def __str__(self) -> str:
        return f"{self.unknown:.0%} unknown, {self.shuffled:.0%} shuffled"


class Scoring(Schema):
    engine: Literal["scibflow", "scib"] = Field("scibflow", description="Who computes scIB's.")
    extra: ListOf[MetricName] = Field([], description="Metrics to score beyond the panels'.")


class Config(Schema):
    datasets: dict[str, Dataset] = Field(min_length=1, description="The datasets, by name.")
    methods: ListOf[MethodEntry] = Field(
        [MethodEntry(method=name) for name in DEFAULT_METHODS],
        description="Methods to run, beside `unintegrated`.",
    )
    method_dirs: ListOf[str] = Field([], description="Folders that hold your own method folders.")
    features: ListOf[Features] = Field(["hvg", "full"], min_length=1, description="Gene sets.")
    scaling: ListOf[Scaling] = Field(
        ["unscaled", "scaled"], min_length=1, description="`scaled` z-scores genes per batch."
    )
    seeds: ListOf[Seed] = Field([0, 1, 2], min_length=1, description="One repeat per seed.")
    dimensions: PositiveInt | Literal["native"] = Field(30, description="Size of every embedding.")
    labels: LabelDamage = Field(LabelDamage(), description="Damage to the labels that methods get.")
    rules: Literal["fair", "published"] = Field("fair", description="How scores are rescaled.")
    batch_weight: Share = Field(0.4, description="Weight of the batch score; bio has the rest.")
    panel: str = Field("scib", description="The panel that the figures show.")
    panels: dict[str, ListOf[MetricName]] = Field({}, description="Your own panels' metrics.")
    metrics: Scoring = Field(Scoring(), description="How runs are scored.")
    outdir: str = Field("results", min_length=1, description="Where everything is written.")

    @property
    def all_panels(self) -> dict[str, Panel]:
        return PANELS | {name: Panel(name, tuple(names)) for name, names in self.panels.items()}

    @property
    def scored(self) -> list[str]:
        wanted = set(ALWAYS_SCORED).union(self.metrics.extra, *self.panels.values())
        return [name for name in METRICS if name in wanted]

    @field_validator("methods", mode="before")
    @classmethod
    def _expand_names(cls, entries: Any) -> Any:
        entries = as_list(entries)
        return [{"method": entry} if isinstance(entry, str) else entry for entry in entries]

    @field_validator("dimensions", mode="before")
    @classmethod
    def _number_or_native(cls, value: Any) -> Any:
        valid = value == "native" or (str(value).isdigit() and int(value) > 1)
        require(valid, f"Give a whole number above 1, or `native`, not {value!r}.")
        return value

    @model_validator(mode="after")
    def _usable_panels(self) -> Self:
        for name in self.panels:
            require(name not in PANELS, f"The panel {name!r} is built in; give yours another name.")
            both = self.all_panels[name].has_both_groups
            require(both, f"The panel {name!r} needs both a batch metric and a bio metric.")
        require_choice("panel", self.panel, self.all_panels)
        return self

    @field_validator("outdir")
    @classmethod
    def _no_wildcards(cls, outdir: str) -> str:
        require(not {"{", "}"} & set(outdir), "Snakemake cannot write to a path with braces.")
        return outdir
