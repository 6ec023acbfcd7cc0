"""What every step does around its work: limit its threads, keep its log and record its status."""

import faulthandler
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scibflow.core.errors import InputError
from scibflow.metrics.catalog import OK
from scibflow.pipeline.storage.status import STARTED, Status, StepFiles


class StepFailure(Exception):
    """A failure whose message says all, so that a traceback would add nothing."""


def limit_threads(threads: int) -> None:
    """Call this before importing Numba or JAX. Snakemake limits only BLAS and OpenMP."""
    os.environ.update(NUMBA_NUM_THREADS=str(threads), NPROC=str(threads))


def log_to(log: Path | str) -> None:
    """Send the rest of this process's output to the log, that of compiled code too."""
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    with Path(log).open("w") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    faulthandler.enable()


@contextmanager
def recorded(step: StepFiles, launch: str) -> Iterator[None]:
    """Log the block and record its status. If it fails, end the process with status 1."""
    log_to(step.log)
    try:
        step.write_status(Status(STARTED, launch))
        yield
        step.write_status(Status(OK, launch))
    except (Exception, SystemExit) as error:
        cause = str(error)
        if not isinstance(error, InputError | StepFailure):
            traceback.print_exc()
            cause = f"{type(error).__name__}: {error}"
        step.write_failure(launch, cause)
        sys.exit(f"Failed: {cause}")
