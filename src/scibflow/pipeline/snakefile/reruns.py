"""Which files must be made again although they exist.

Snakemake sees only the dates of declared files, and not that a run's folder was deleted or that the
report is of another config. And as a job keeps its finished runs, it must be told which are forced.
"""

import filecmp
from pathlib import Path
from typing import Any

from scibflow.pipeline.planning.bundles import Bundle
from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.storage import store


def forced_runs(plan: Plan, dag: Any) -> frozenset[str]:
    """Return the ids of the runs that `--forcerun`, `--forceall` or `--force` reach.

    They reach the runs of a forced job, a run whose embedding is forced by its path, and all the
    runs that follow from those or from a forced task.
    """
    if not (dag.forcefiles or dag.forcerules):
        return frozenset()

    def is_forced(path: Path) -> bool:
        is_named = str(path) in dag.forcefiles
        return is_named or any(rule.is_producer(str(path)) for rule in dag.forcerules)

    layout = plan.layout
    named = plan.named_runs.items()
    forced = {run.id for name, run in named if str(layout.embedding(name)) in dag.forcefiles}
    for bundle in plan.bundles_by_id.values():
        if is_forced(bundle.scores) or any(map(is_forced, plan.inputs_of(bundle))):
            forced |= {run.id for run in bundle.runs}
    followers = {run.id for start in forced for run in plan.followers.get(start, [])}
    return frozenset(forced | followers)


def has_work(bundle: Bundle, launch: Launch) -> bool:
    return any(run.id in launch.forced for run in bundle.runs) or not bundle.is_finished()


def is_report_current(plan: Plan) -> bool:
    """Whether the report is whole, and shows this plan's runs as they now are."""
    record = plan.layout.report_step.result
    if not (record.exists() and plan.layout.page.exists()):
        return False
    return store.read_json(record)["report_id"] == plan.report_id


def is_copy(copy: Path, original: Path) -> bool:
    return copy.exists() and original.exists() and filecmp.cmp(copy, original, shallow=False)
