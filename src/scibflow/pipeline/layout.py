"""Where everything is, under the output folder."""

from dataclasses import dataclass
from pathlib import Path

from scibflow.pipeline.naming import code_digest, digest
from scibflow.pipeline.records import Run, Task


@dataclass(frozen=True)
class Layout:
    """Given a wildcard for an id, a path is Snakemake's pattern."""

    root: Path
    metrics: tuple[str, ...]
    engine: str

    def facts(self, data: str, columns: str) -> Path:
        return self.root / "tasks" / data / f"facts-{columns}.json"

    def cells(self, data: str, columns: str) -> Path:
        return self.root / "tasks" / data / f"cells-{columns}.h5ad"

    def task(self, data: str) -> Path:
        return self.root / "tasks" / data / "task.h5ad"

    def dropped_cells(self, data: str) -> Path:
        return self.root / "tasks" / data / "dropped_cells.json"

    def before(self, data: str, truth: str) -> Path:
        return self.root / "tasks" / data / f"before-{truth}-{code_digest('score')}.h5ad"

    def before_of(self, task: Task) -> Path:
        return self.before(task.data, task.truth)

    def environment(self, name: str) -> Path:
        """Return the file that says where Snakemake built a conda environment."""
        return self.root / "environments" / f"{name}.txt"

    def output(self, run: Run) -> Path:
        return self.root / "runs" / run.id / "output.h5ad"

    def scores(self, run: Run) -> Path:
        scoring = digest(code_digest("score"), self.metrics, self.engine, run.task.truth)
        return self.root / "runs" / run.id / f"scores-{scoring}.json"

    def partial_scores(self, run: Run) -> Path:
        """Return the scores among which a metric failed: shown, but never taken as done."""
        return self.scores(run).with_suffix(".failed.json")

    def done(self, device: str, bundle: str) -> Path:
        return self.root / ".done" / device / bundle

    def log(self, step: str, job: str) -> Path:
        return self.root / "logs" / step / f"{job}.log"

    @property
    def tables(self) -> list[Path]:
        """The ones that a user may ask Snakemake for by name."""
        return [self.root / f"{name}.tsv" for name in ("scores", "ranking", "runs", "sweeps")]

    def stamp(self, report: str) -> Path:
        """Return the file whose presence says that the tables and figures are that report's."""
        return self.root / ".done" / f"report-{report}"
