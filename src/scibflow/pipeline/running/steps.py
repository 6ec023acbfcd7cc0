"""The steps of a run. Each reads stored files, and writes one whole or not at all."""

from scibflow.metrics.catalog import FAILED
from scibflow.pipeline import store
from scibflow.pipeline.data.task import read_cells, read_task
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.records import Run, Task
from scibflow.pipeline.running.logs import Failure
from scibflow.pipeline.running.mapping import score_mapping
from scibflow.pipeline.running.runner import run_method
from scibflow.pipeline.running.scoring import describe_before, score_run


def before(task: Task, layout: Layout, threads: int) -> None:
    store.write_h5ad(describe_before(read_task(task, layout), threads), layout.before_of(task))


def integrate(run: Run, layout: Layout, threads: int) -> None:
    store.write_h5ad(run_method(run, layout, threads), layout.output(run))


def score(run: Run, layout: Layout, threads: int) -> None:
    output, cells = store.read_h5ad(layout.output(run)), read_cells(run.task, layout)
    if run.reference:
        records = score_mapping(output, cells)
    else:
        task = None if layout.engine == "scibflow" else read_task(run.task, layout)
        known = store.read_h5ad(layout.before_of(run.task)).uns
        records = score_run(output, cells, known, run, layout.metrics, threads, task)
    usage = {key: float(value) for key, value in output.uns["usage"].items()}
    failed = [f"{r['metric']}: {r['reason']}" for r in records if r["status"] == FAILED]
    path = layout.partial_scores(run) if failed else layout.scores(run)
    store.write_json({"scores": records, "usage": usage}, path)
    if failed:
        raise Failure("; ".join(failed))
    layout.partial_scores(run).unlink(missing_ok=True)
