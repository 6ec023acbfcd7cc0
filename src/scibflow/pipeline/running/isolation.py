"""Running each step in a process of its own, so that a crash takes nothing else with it."""

import multiprocessing
import signal
from contextlib import suppress

import psutil

from scibflow.pipeline.records.run import Run
from scibflow.pipeline.running.recording import recorded
from scibflow.pipeline.storage.layout import Layout
from scibflow.pipeline.storage.status import STARTED, StepFiles

STOPPED = "the job was stopped: it was cancelled, or passed its time or memory limit"


def attempt(name: str, step: StepFiles, run: Run, layout: Layout, threads: int, launch: str) -> str:
    """Call the function of that name in `steps`. Return the cause if it fails, or else nothing."""
    # Steps are forked from a server that has paid for the imports and the set-up once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["scibflow.pipeline.running.preload"])
    minutes = run.time_limit if name == "integrate" else None
    step.status_file.unlink(missing_ok=True)
    child = context.Process(target=_call, args=(name, step, run, layout, threads, launch))
    child.start()
    try:
        child.join(60 * minutes if minutes else None)
    except (SystemExit, KeyboardInterrupt):
        _kill(child.pid)
        step.write_failure(launch, STOPPED)
        raise

    if child.exitcode is None:
        _kill(child.pid)
        child.join()
        cause = f"it passed its `time_limit` of {minutes:g} minutes"
    else:
        cause = _cause_of_exit(child.exitcode)
    record = step.read_status()
    if record and record.status != STARTED:
        return record.reason
    step.write_failure(launch, cause)  # the step could not do so itself
    return cause


def _call(name: str, step: StepFiles, run: Run, layout: Layout, threads: int, launch: str) -> None:
    with recorded(step, launch):
        from scibflow.pipeline.running import steps  # the job's own process never needs these

        getattr(steps, name)(run, layout, threads)


def _cause_of_exit(code: int) -> str:
    """Explain a process's exit code, which is minus the signal's number if one ended it."""
    if code == -signal.SIGKILL:
        return "it was killed, most likely for its memory"
    if code == -signal.SIGTERM:
        return STOPPED
    if code < 0:
        return f"it crashed: {signal.strsignal(-code)}"
    return f"it ended with status {code} and no message; is the disk full?"


def _kill(pid: int | None) -> None:
    """Kill a step, and the programs that it started."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in *process.children(recursive=True), process:
            each.kill()
