"""What a plan is made of: tasks and runs, each of which knows where its files are."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from scibflow.pipeline.config import Dataset, LabelDamage
from scibflow.pipeline.manifest import Method
from scibflow.pipeline.naming import code_digest, digest, slug

NATIVE_EXPRESSION_PCS = 50


@dataclass(frozen=True)
class Facts:
    """All that planning knows of a dataset. `source` and `counts` are matrices in its file."""

    n_cells: int
    n_genes: int
    n_values: int
    n_batches: int
    n_labels: int
    n_unlabelled: int
    source: str
    source_holds: str
    counts: str | None

    def __str__(self) -> str:
        return (
            f"{self.n_cells} cells ({self.n_unlabelled} unlabelled) x {self.n_genes} features, "
            f"{self.n_batches} batches, {self.n_labels} labels; {self.source} holds "
            f"{self.source_holds}; counts: {self.counts or 'none'}"
        )


@dataclass(frozen=True)
class Task:
    name: str
    id: str
    dataset: Dataset
    file: Path | None
    facts: Facts

    @property
    def has_one_feature_set(self) -> bool:
        return self.dataset.assay != "rna" or self.facts.n_genes <= self.dataset.n_hvg


@dataclass(frozen=True)
class Run:
    """A row of the run table. One that is left out has a `reason`, and no files."""

    task: Task
    name: str
    method: Method
    code: str
    parameters: dict[str, Any]
    features: str
    scaling: str
    labels: LabelDamage | None
    seed: int
    dimensions: int | None
    reason: str = ""

    @cached_property
    def id(self) -> str:
        """Its place under `runs/`. Entries that differ only in name share it."""
        labels = self.labels and self.labels.model_dump()
        settings = digest(
            self.task.id, self.code, code_digest("run"), self.parameters, labels, self.dimensions
        )
        inputs = f"{self.features}-{self.scaling}-seed{self.seed}"
        return f"{slug(self.task.name)}/{slug(self.method.name)}/{inputs}-{settings}"

    @property
    def title(self) -> str:
        return self.method.manifest.title if self.name == self.method.name else self.name

    @property
    def n_genes(self) -> int:
        whole = self.features == "full" or self.task.has_one_feature_set
        return self.task.facts.n_genes if whole else self.task.dataset.n_hvg

    def size_of(self, output: str) -> int:
        native = (
            self.method.manifest.dimensions if output != "expression" else NATIVE_EXPRESSION_PCS
        )
        return self.dimensions or native


@dataclass(frozen=True)
class Layout:
    """Paths under the output folder. Given a wildcard for an id, they are Snakemake's patterns."""

    root: Path
    scoring: str

    def facts(self, task: str) -> Path:
        return self.root / "tasks" / task / "facts.json"

    def task(self, task: str) -> Path:
        return self.root / "tasks" / task / "task.h5ad"

    def dropped_cells(self, task: str) -> Path:
        return self.root / "tasks" / task / "dropped_cells.json"

    def before(self, task: str) -> Path:
        return self.root / "tasks" / task / f"before-{code_digest('score')}.h5ad"

    def output(self, run: str) -> Path:
        return self.root / "runs" / run / "output.h5ad"

    def scores(self, run: str) -> Path:
        return self.root / "runs" / run / f"scores-{self.scoring}.json"

    def log(self, rule: str, job: str) -> Path:
        return self.root / "logs" / rule / f"{job}.log"

    def table(self, name: str) -> Path:
        return self.root / f"{name}.tsv"

    def figure(self, kind: str, dataset: str | None = None) -> Path:
        """Return the PNG; a PDF lies beside it."""
        return self.root / "figures" / (f"{kind}_{slug(dataset)}.png" if dataset else f"{kind}.png")

    def stamp(self, report: str) -> Path:
        """Return the file whose presence says that the tables and figures are that report's."""
        return self.root / f".report-{report}"
