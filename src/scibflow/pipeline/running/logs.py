"""What every step does around its work: keep its log, and leave there the cause of a failure."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scibflow.core.errors import InputError

CAUSE, FINISHED = "Failed: ", "Finished."
UNTOLD = "the job was killed, perhaps for its memory or time"
THREAD_SETTINGS = [
    "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC",
]  # fmt: skip


class Failure(Exception):
    """A failure whose message says all; a traceback would add nothing."""


def limit_threads(threads: int) -> None:
    """Call this before importing NumPy. Snakemake's own limits reach neither Numba nor JAX."""
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(threads)))


@contextmanager
def logged(log: Path | str) -> Iterator[None]:
    """Send all output to the log, and end the process with status 1 if the block fails."""
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    with Path(log).open("w") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())  # compiled code writes here too
    faulthandler.enable()
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error)
        if not isinstance(error, InputError | Failure):
            traceback.print_exc()
            cause = f"{type(error).__name__}: {error}"
        print(f"\n{CAUSE}{' '.join(cause.split())}", flush=True)
        sys.exit(1)
    print(f"\n{FINISHED}", flush=True)


def add_cause(log: Path, cause: str) -> None:
    """Record a cause that the step could not record itself."""
    with suppress(OSError):  # the disk may be full
        if cause_of_failure(log) == UNTOLD or not log.exists():
            with log.open("a") as file:
                file.write(f"\n{CAUSE}{cause}\n")


def cause_of_failure(log: Path) -> str | None:
    """Return why the step that wrote this log failed; None if it never ran, or finished."""
    if not log.exists():
        return None
    for line in reversed(log.read_text(errors="replace").splitlines()):
        if line == FINISHED:
            return None
        if line.startswith((CAUSE, "Fatal Python error")):
            return line.removeprefix(CAUSE)
    return UNTOLD
