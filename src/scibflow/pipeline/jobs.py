"""What every job does around its work: keep its log, and leave there the cause of a failure."""

import faulthandler
import os
import resource
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scibflow.errors import InputError

CAUSE, FINISHED = "Failed: ", "Finished."


@contextmanager
def job(log: str, threads: int) -> Iterator[None]:
    """Enter this before importing Numba, which Snakemake's own thread limits do not reach."""
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    with Path(log).open("w") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())  # compiled code writes here too
    faulthandler.enable()
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error)
        if not isinstance(error, InputError):
            traceback.print_exc()
            cause = f"{type(error).__name__}: {error}"
        print(f"\n{CAUSE}{' '.join(cause.split())}", flush=True)
        sys.exit(1)
    print(f"\n{FINISHED}", flush=True)


def cause_of_failure(log: Path) -> str | None:
    """Return why the job that wrote this log failed; None if it never ran, or finished."""
    if not log.exists():
        return None
    lines = log.read_text(errors="replace").splitlines()
    for line in reversed(lines):
        if line == FINISHED:
            return None
        if line.startswith((CAUSE, "Fatal Python error")):
            return line.removeprefix(CAUSE)
    return "the job was killed, perhaps for its memory or time"


def peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return max(resource.getrusage(who).ru_maxrss for who in processes) * unit / 1e6
