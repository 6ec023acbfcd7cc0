"""A bundle's job: make and score whichever of its runs are missing or forced."""

import csv
import shutil

from filelock import FileLock

from scibflow.core.files import replacing
from scibflow.pipeline.planning.bundles import Bundle
from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.records.run import Run
from scibflow.pipeline.running.isolation import attempt
from scibflow.pipeline.storage import store
from scibflow.pipeline.storage.layout import Layout
from scibflow.pipeline.storage.status import StepFiles

SCORE_COLUMNS = ["run", "scores_id", "output", "metric", "value", "status"]


def run_bundle(bundle: Bundle, launch: Launch, threads: int) -> list[str]:
    """Return a line for each run that failed. If none did, write the bundle's table of scores."""
    layout = bundle.layout

    def has_failed_before(run: Run) -> bool:
        return any(step.cause_of_failure() for step in _steps(run, layout).values())

    failures = []
    # A run that brings down the whole job goes last, or it would keep the others from a retry.
    for run in sorted(bundle.runs, key=has_failed_before):
        # A user's own rule may have started another job for the same run.
        with FileLock(layout.lock(run.id)):
            if failure := _complete(run, launch, threads):
                failures.append(failure)
    if not failures:
        _write_scores(bundle)
    return failures


def _steps(run: Run, layout: Layout) -> dict[str, StepFiles]:
    return {"integrate": layout.integrate_step(run), "score": layout.score_step(run)}


def _complete(run: Run, launch: Launch, threads: int) -> str:
    """Make what is missing of a run. Return a line on its failure, or else nothing."""
    layout = launch.plan.layout
    if _must_be_made(run, launch):
        _forget(run, launch.plan)
    for name, step in _steps(run, layout).items():
        if step.result.exists():
            continue
        if cause := attempt(name, step, run, layout, threads, launch.id):
            return f"{run.id}: {cause} (log: {step.log})"
    return ""


def _must_be_made(run: Run, launch: Launch) -> bool:
    step = launch.plan.layout.integrate_step(run)
    record = step.read_status()
    is_from_this_launch = record is not None and record.launch == launch.id
    return not step.result.exists() or (run.id in launch.forced and not is_from_this_launch)


def _forget(run: Run, plan: Plan) -> None:
    """Void all that came from the run's earlier output, the runs that went on from it too."""
    plan.layout.report_step.result.unlink(missing_ok=True)
    for each in run, *plan.followers.get(run.id, []):
        plan.bundle_of[each.id].scores.unlink(missing_ok=True)
        if plan.layout.run_folder(each).exists():
            shutil.rmtree(plan.layout.run_folder(each))


def _write_scores(bundle: Bundle) -> None:
    with replacing(bundle.scores) as partial, partial.open("w", newline="") as file:
        table = csv.DictWriter(file, SCORE_COLUMNS, extrasaction="ignore", dialect="excel-tab")
        table.writeheader()
        for run in bundle.runs:
            for record in store.read_json(bundle.layout.scores(run))["scores"]:
                table.writerow({"run": run.id, "scores_id": run.scores_id} | record)
