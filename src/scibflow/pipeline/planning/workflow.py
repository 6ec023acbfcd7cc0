"""What the Snakefile asks of the planner."""

import atexit
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from scibflow.core.errors import InputError
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.planning.planner import make_plan
from scibflow.pipeline.settings.files import DEMO, read_config
from scibflow.pipeline.settings.scib_pipeline import MARK

USABLE_MEMORY = 0.9


def plan_for(workflow: Any, config: Mapping[str, Any]) -> Plan:
    """Plan the user's config, or else the demo. Bad input ends Snakemake with one paragraph."""
    deployment = {method.name for method in workflow.deployment_settings.deployment_method}
    try:
        for file in workflow.configfiles:
            read_config(Path(file))  # Snakemake has read it, but lets a repeated key pass
        # Snakemake merges config files, so the demo's is read only when the user gives no other.
        if not workflow.configfiles and not {"datasets", MARK} & set(config):
            config = read_config(DEMO) | dict(config)
        offline = workflow.output_settings.dryrun
        plan = make_plan(config, workflow.configfiles, conda="CONDA" in deployment, offline=offline)
    except InputError as error:
        sys.exit(f"scibflow cannot start. {error}")
    if workflow.is_main_process:
        for notice in plan.notices:
            print(notice, file=sys.stderr)
        _forget_deleted_results(plan)
        _share_memory(workflow)
    return plan


def lock_results(plan: Plan) -> None:
    """Snakemake's own lock outlives a killed run, and would keep the same command from resuming."""
    lock = FileLock(plan.layout.root / ".done" / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        sys.exit(f"scibflow cannot start. Another run is writing to {plan.layout.root}.")
    atexit.register(lock.release)


def print_last(lines: str) -> None:
    """Print after Snakemake's own closing words."""
    atexit.register(print, lines, file=sys.stderr)


def in_this_environment(wildcards: Any) -> None:
    """The `conda` of a rule that runs where scibflow is installed, even under `--sdm conda`."""


def _forget_deleted_results(plan: Plan) -> None:
    for bundle in plan.bundles.values():
        if bundle.marker.exists() and not bundle.is_whole():
            bundle.marker.unlink()


def _share_memory(workflow: Any) -> None:
    """Have local jobs wait for memory, as they do for cores. Only a cluster has `nodes`."""
    is_local = workflow.resource_settings.nodes is None
    if is_local and not {"mem", "mem_mb"} & set(workflow.global_resources):
        usable = USABLE_MEMORY * psutil.virtual_memory().total
        workflow.register_resource("mem_mb", int(usable / 1e6))
