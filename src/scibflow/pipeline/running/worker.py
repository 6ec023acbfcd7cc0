"""A bundle's job. Each step has a process of its own, so that a crash takes nothing else along."""

import multiprocessing
import signal
import sys
from pathlib import Path

import psutil

from scibflow.pipeline.layout import Layout
from scibflow.pipeline.planning.bundles import Bundle
from scibflow.pipeline.records import Run
from scibflow.pipeline.running.logs import add_cause, cause_of_failure, limit_threads, logged

STOPPED = "the job was stopped: it was cancelled, or passed its time or memory limit"


def run_bundle(bundle: Bundle, threads: int, job_log: Path) -> None:
    """Make what is missing of each run, and exit with status 1 if any failed."""
    limit_threads(threads)
    # The steps are forked from a server that has paid for the imports once.
    multiprocessing.set_forkserver_preload(["scibflow.pipeline.running.steps"])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    layout, all_well = bundle.layout, True

    def failed_before(run: Run) -> bool:
        return any(cause_of_failure(layout.log(step, run.id)) for step in ("integrate", "score"))

    with job_log.open("w", buffering=1) as summary:
        # A run that brings down the whole job must not keep the others from a retry.
        for run in sorted(bundle.runs, key=failed_before):
            for step, result in ("integrate", layout.output(run)), ("score", layout.scores(run)):
                if not result.exists() and (cause := _attempt(step, run, layout, threads)):
                    print(f"{run.id}: {cause} (log: {layout.log(step, run.id)})", file=summary)
                    all_well = False
                    break
    if not all_well:
        sys.exit(job_log.read_text() or 1)


def _attempt(step: str, run: Run, layout: Layout, threads: int) -> str | None:
    """Return the cause if the step fails."""
    log, minutes = layout.log(step, run.id), run.time_limit if step == "integrate" else None
    log.unlink(missing_ok=True)
    context = multiprocessing.get_context("forkserver")
    child = context.Process(target=_step, args=(step, run, layout, threads))
    child.start()
    try:
        child.join(minutes and 60 * minutes)
    except (SystemExit, KeyboardInterrupt):
        _kill(child.pid)
        add_cause(log, STOPPED)
        raise
    if child.exitcode is None:
        _kill(child.pid)
        child.join()
        add_cause(log, f"it passed its `time_limit` of {minutes:g} minutes")
    elif child.exitcode == -signal.SIGKILL:
        add_cause(log, "it was killed, most likely for its memory")
    elif child.exitcode == -signal.SIGTERM:
        add_cause(log, STOPPED)
    elif cause_of_failure(log):
        add_cause(log, f"it ended with status {child.exitcode} and no message; is the disk full?")
    return cause_of_failure(log) or (
        f"it ended with status {child.exitcode}" if child.exitcode else None
    )


def _step(step: str, run: Run, layout: Layout, threads: int) -> None:
    with logged(layout.log(step, run.id)):
        from scibflow.pipeline.running import steps

        getattr(steps, step)(run, layout, threads)


def _kill(pid: int | None) -> None:
    """Kill a step, and the programs that it started."""
    try:
        process = psutil.Process(pid)
        for each in *process.children(recursive=True), process:
            each.kill()
    except psutil.NoSuchProcess:
        pass
