"""What a plan is made of: tasks, and the runs on them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from scibflow.pipeline.naming import code_digest, digest, slug
from scibflow.pipeline.settings.dataset import Dataset
from scibflow.pipeline.settings.manifest import Method

NATIVE_EXPRESSION_PCS = 50

# Cells per batch and label. Unlabelled cells have the label "".
Census = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Facts:
    """All that planning knows of a dataset. `counts` maps columns to [batch, value, cells] rows."""

    n_cells: int
    n_genes: int
    n_values: int
    found: str
    has_counts: bool
    counts: dict[str, list[Any]] = field(repr=False)
    embeddings: dict[str, int]
    notes: list[str]

    def census(self, column: str | None) -> Census:
        return {(batch, value): size for batch, value, size in self.counts.get(column or "", [])}


class Files(NamedTuple):
    parts: dict[str, Path]
    metadata: Path | None


class Cut(NamedTuple):
    """How many cells to keep of each batch and label that loses some."""

    kept: tuple[tuple[str, str, int], ...]
    seed: int


@dataclass(frozen=True)
class Task:
    """A dataset under one annotation, perhaps with cells removed.

    `data` names the stored matrix, and `columns` the table of cells beside it.
    """

    name: str
    data: str
    columns: str
    dataset: Dataset
    files: Files
    facts: Facts
    label_key: str | None
    cut: Cut | None = None

    @cached_property
    def id(self) -> str:
        """All that a method without labels can see of it."""
        return digest(self.data, self.cut and (self.cut, self.label_key))

    @cached_property
    def truth(self) -> str:
        """All that its runs are scored against."""
        keys = self.label_key, self.dataset.condition_key, self.dataset.pseudotime_key
        return digest(self.id, keys)

    @cached_property
    def census(self) -> Census:
        kept = {(batch, label): size for batch, label, size in self.cut.kept} if self.cut else {}
        whole = self.facts.census(self.label_key) | kept
        return {group: size for group, size in whole.items() if size}

    @cached_property
    def batch_sizes(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for (batch, _), size in self.census.items():
            sizes[batch] += size
        return sizes

    @property
    def n_cells(self) -> int:
        return self.batch_sizes.total() or self.facts.n_cells

    def __str__(self) -> str:
        labels = {label for _, label in self.census if label}
        unlabelled = sum(size for (_, label), size in self.census.items() if not label)
        annotation = f"{len(labels)} labels" + f" ({unlabelled:,} cells have none)" * bool(
            unlabelled
        )
        return (
            f"{self.n_cells:,} cells x {self.facts.n_genes:,} features, {len(self.batch_sizes)} "
            f"batches, {annotation if labels else 'no labels'}; {self.facts.found}."
        )

    @property
    def has_one_feature_set(self) -> bool:
        return self.dataset.assay != "rna" or self.facts.n_genes <= self.dataset.n_hvg


class Labels(NamedTuple):
    """The labels that a method gets: the keywords of `pp.damage_labels`."""

    unknown: float = 0.0
    shuffled: float = 0.0
    neighbour: float = 0.0
    coarse: float = 0.0
    coarse_key: str | None = None

    @property
    def is_random(self) -> bool:
        return self.shuffled > 0 or any(
            0 < s < 1 for s in (self.unknown, self.neighbour, self.coarse)
        )

    def __str__(self) -> str:
        shares = zip(self._fields, self[:4], strict=False)
        return ", ".join(f"{share:.0%} {kind}" for kind, share in shares if share) or "all true"


@dataclass(frozen=True)
class Run:
    """One call of a method. With `reference` batches, it labels the other batches' cells."""

    task: Task
    method: Method
    code: str
    parameters: dict[str, Any]
    features: str
    scaling: str
    labels: Labels | None
    seed: int
    dimensions: int | None
    reference: tuple[str, ...] = ()
    start: Run | None = None
    time_limit: float | None = None

    @cached_property
    def id(self) -> str:
        """Its place under `runs/`. Equal runs share it."""
        labels = (self.labels or self.reference) and (
            self.labels,
            self.reference,
            self.task.label_key,
        )
        settings = digest(
            self.task.id, self.code, code_digest("run"), self.parameters, labels, self.dimensions,
            self.start and self.start.id,
        )  # fmt: skip
        dataset, inputs = self.task.data.rsplit("-", 1)[0], f"{self.features}-{self.scaling}"
        return f"{dataset}/{slug(self.method.name)}/{inputs}-seed{self.seed}-{settings}"

    @property
    def outputs(self) -> list[str]:
        return ["labels"] if self.reference else list(self.method.manifest.outputs)

    @property
    def n_genes(self) -> int:
        whole = self.features == "full" or self.task.has_one_feature_set
        return self.task.facts.n_genes if whole else self.task.dataset.n_hvg

    def size_of(self, output: str) -> int:
        native = (
            NATIVE_EXPRESSION_PCS if output == "expression" else self.method.manifest.dimensions
        )
        return self.dimensions or native


class Point(NamedTuple):
    """A row's place in a sweep. `case` tells its curves apart, and `affected` types lose cells."""

    sweep: str
    name: str
    kind: str
    level: Any
    case: str = ""
    affected: tuple[str, ...] = ()


@dataclass(frozen=True)
class Row:
    """A line of the run table. One that is left out has a `reason`, and its run is not made."""

    run: Run
    name: str
    seed: int | None
    reason: str = ""
    point: Point | None = None

    @property
    def title(self) -> str:
        method = self.run.method
        return method.manifest.title if self.name == method.name else self.name


@dataclass(frozen=True)
class Settings:
    """A method's second argument. `scale` asks one that scales itself to z-score per batch."""

    dimensions: int
    seed: int
    threads: int
    scale: bool

    def as_keywords(self) -> dict[str, Any]:
        """Return the settings as `scibflow.tl` names them."""
        names = "n_comps", "rng", "n_jobs", "scale"
        return dict(zip(names, vars(self).values(), strict=True))
