"""The sweeps' entries in the config."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from scibflow.core.errors import require
from scibflow.pipeline.settings.schema import (
    Features,
    ListOf,
    Name,
    Names,
    Scaling,
    Schema,
    Seed,
    Share,
)


class Sweep(Schema):
    family: ClassVar[str]
    name: str | None = Field(None, description="Its name in the results, if not its kind.")
    datasets: Names = Field([], description="The datasets to sweep; all by default.")
    methods: ListOf[str] = Field(
        [], description="Names from the top-level `methods` (the default), or any other method."
    )
    features: Features = Field("hvg", description="The one gene set that it uses.")
    scaling: Scaling = Field("unscaled", description="The one scaling that it uses.")
    seeds: ListOf[Seed] = Field([], description="Its repeats; the top-level `seeds` by default.")

    @property
    def title(self) -> str:
        return self.name or vars(self).get("kind") or vars(self).get("parameter") or "mapping"


class LabelNoise(Sweep):
    family = "label_noise"
    kind: Literal["unknown", "shuffled", "neighbour", "coarse"] = Field(
        description="That share of all cells loses its label, has its labels permuted, takes the "
        "label of the type with the most similar mean expression, or takes a broader label."
    )
    levels: ListOf[Share] = Field([0, 0.1, 0.2, 0.5, 1], min_length=1, description="The shares.")
    column: Name | None = Field(None, description="For `coarse`: the column of broader labels.")

    @model_validator(mode="after")
    def _column_goes_with_coarse(self) -> Self:
        require(
            (self.kind == "coarse") == bool(self.column),
            "`kind: coarse`, and no other, needs the `column` of broader labels.",
        )
        return self


class Imbalance(Sweep):
    family = "imbalance"
    kind: Literal["downsample", "drop_types", "unshared"] = Field(
        description="Cut one type in one batch, drop random types from every batch, or remove "
        "named types from named batches."
    )
    levels: ListOf[Share | PositiveInt] = Field(
        [],
        description="The share kept (`downsample`: 0, 0.05, 0.1, 1; `unshared`: 0, 1), or the "
        "number of types dropped (0, 1, 2).",
    )
    batch: Name | None = Field(None, description="For `downsample`: the batch to cut.")
    types: Names = Field([], description="For `downsample`: the types, each cut in its turn.")
    remove: dict[Name, Names] = Field({}, description="For `unshared`: `batch: [types]` lines.")
    balance: PositiveInt | None = Field(
        None,
        description="Start from this many cells per type and batch. Rarer types are left out.",
    )

    @property
    def steps(self) -> list[float]:
        usual: dict[str, list[float]] = {
            "downsample": [0, 0.05, 0.1, 1],
            "unshared": [0, 1],
            "drop_types": [0, 1, 2],
        }
        return self.levels or usual[self.kind]

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        needed = {"downsample": ["batch", "types"], "unshared": ["remove"], "drop_types": []}
        for key in "batch", "types", "remove":
            wanted = key in needed[self.kind]
            verb = "needs" if wanted else "takes no"
            require(bool(vars(self)[key]) == wanted, f"`kind: {self.kind}` {verb} `{key}`.")
        if self.kind == "drop_types":
            require(all(x == int(x) for x in self.steps), "`levels` are whole numbers of types.")
        else:
            require(max(self.steps) <= 1, f"`levels` are shares, from 0 to 1, not {self.steps}.")
        return self


class ReferenceMapping(Sweep):
    family = "reference_mapping"
    methods: ListOf[str] = Field(
        ["coralysis", "stacas"], description="Any methods that give an embedding."
    )
    reference: Names = Field(
        min_length=1, description="The labelled batches; the rest are queries."
    )
    swap: bool = Field(False, description="Also map the other way.")
    types: Names = Field([], description="Types to cut down in the reference, each in its turn.")
    levels: ListOf[Share] = Field(
        [0, 0.05, 0.1, 0.25, 0.5, 1], min_length=1, description="The share of such a type kept."
    )

    @model_validator(mode="after")
    def _levels_cut_something(self) -> Self:
        require(self.types or "levels" not in self.model_fields_set, "`levels` needs `types`.")
        return self


class Parameter(Sweep):
    family = "parameter"
    parameter: str = Field(
        description="A method's parameter, or `dimensions`. Methods without it are flat lines."
    )
    levels: ListOf[Any] = Field(min_length=1, description="Its values.")


class Sweeps(Schema):
    label_noise: ListOf[LabelNoise] = []
    imbalance: ListOf[Imbalance] = []
    reference_mapping: ListOf[ReferenceMapping] = []
    parameter: ListOf[Parameter] = []

    @property
    def entries(self) -> list[Sweep]:
        return [*self.label_noise, *self.imbalance, *self.reference_mapping, *self.parameter]

    def of(self, dataset: str) -> list[Sweep]:
        return [sweep for sweep in self.entries if dataset in (sweep.datasets or [dataset])]
