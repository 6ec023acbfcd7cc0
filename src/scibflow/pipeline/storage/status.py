"""The record that each step of the workflow keeps of how it went."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scibflow.metrics.catalog import FAILED
from scibflow.pipeline.storage import store

STARTED = "started"
KILLED = "the job was killed, perhaps for its memory or time"


class Status(NamedTuple):
    """How a step's latest attempt went.

    Attributes
    ----------
    status
        `started`, and then `ok` or `failed`. A step that is killed stays `started`.
    launch
        The id of the start of the workflow that made the attempt.
    reason
        Why it failed.
    """

    status: str
    launch: str
    reason: str = ""


class StepFiles(NamedTuple):
    """What one step writes: its `result`, its `log`, and a record of its status."""

    result: Path
    log: Path

    @property
    def status_file(self) -> Path:
        return self.result.with_suffix(".status.json")

    def read_status(self) -> Status | None:
        """Return None if the step has never started."""
        return Status(**store.read_json(self.status_file)) if self.status_file.exists() else None

    def write_status(self, status: Status) -> None:
        store.write_json(status._asdict(), self.status_file)

    def write_failure(self, launch: str, reason: str) -> None:
        with suppress(OSError):  # a full disk may be the reason
            self.write_status(Status(FAILED, launch, " ".join(reason.split())))

    def cause_of_failure(self) -> str | None:
        """Return why the step, which is no longer running, failed; None if it did not."""
        record = self.read_status()
        if record is None:
            return None
        return {FAILED: record.reason, STARTED: KILLED}.get(record.status)
