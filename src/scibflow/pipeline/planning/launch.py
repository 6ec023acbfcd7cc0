"""One start of the workflow: its plan, written once for all its jobs to read."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from scibflow.core.files import replacing
from scibflow.pipeline.planning.plan import Plan


@dataclass(frozen=True)
class Launch:
    """What the jobs of one start of the workflow are to do, whatever the config says by then.

    It is a message to those jobs and no stored result: the next start replaces it without reading
    it. So it is pickled, as Snakemake's own messages to scripts are.

    Attributes
    ----------
    plan
        The plan.
    forced
        The ids of the runs to make again even if they are finished.
    id
        Marks the steps that this start has made, so that a retry does not make them a third time.
    """

    plan: Plan
    forced: frozenset[str] = frozenset()
    id: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def read(cls, path: Path | str) -> Launch:
        return pickle.loads(Path(path).read_bytes())

    def write(self) -> None:
        self.plan.inspector.save()
        with replacing(self.plan.layout.launch) as partial:
            partial.write_bytes(pickle.dumps(self))
