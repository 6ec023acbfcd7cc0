"""What the Snakemake process that the user starts does before any job."""

import atexit
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout
from snakemake.settings.types import DeploymentMethod

from scibflow.core.errors import InputError
from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.planning.planner import make_plan
from scibflow.pipeline.settings.files import DEMO, read_config
from scibflow.pipeline.settings.scib_pipeline import MARK
from scibflow.pipeline.snakefile.reruns import has_work
from scibflow.pipeline.storage.layout import Layout

USABLE_MEMORY = 0.9


def plan_or_exit(workflow: Any, config: Mapping[str, Any]) -> Plan:
    """Plan the user's config, or else the demo. Bad input ends Snakemake with one paragraph."""
    try:
        for file in workflow.configfiles:
            read_config(Path(file))  # Snakemake has read it, but lets a repeated key pass
        # Snakemake merges config files, so the demo's is read only when the user gives no other.
        if not workflow.configfiles and not {"datasets", MARK} & set(config):
            config = read_config(DEMO) | dict(config)
        plan = make_plan(
            config,
            workflow.configfiles,
            conda=DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method,
            offline=workflow.output_settings.dryrun,
        )
    except InputError as error:
        sys.exit(f"scibflow cannot start. {error}")
    for notice in plan.notices:
        print(notice, file=sys.stderr)
    return plan


def share_memory(workflow: Any) -> None:
    """Have local jobs wait for memory, as they do for cores. Only a cluster has `nodes`."""
    is_local = workflow.resource_settings.nodes is None
    if is_local and not {"mem", "mem_mb"} & set(workflow.global_resources):
        usable = USABLE_MEMORY * psutil.virtual_memory().total
        workflow.register_resource("mem_mb", int(usable / 1e6))


def will_run_jobs(workflow: Any) -> bool:
    """False in a dry run, and for `--report`, `--summary`, `--dag` and the like."""
    return workflow.execution_settings is not None and not workflow.dryrun


def begin(workflow: Any, launch: Launch) -> None:
    """Take the results folder, and write there all that the jobs read."""
    plan = launch.plan
    try:
        _lock(plan.layout)
        launch.write()
        _freeze_config(workflow, plan.layout)
    except Timeout:
        sys.exit(f"scibflow cannot start. Another run is writing to {plan.layout.root}.")
    except OSError as error:
        sys.exit(f"scibflow cannot start. It cannot write to {plan.layout.root}: {error}")
    # Planning has let these through without `--sdm conda` only if the user asked for it before.
    if any(bundle.conda_file and has_work(bundle, launch) for bundle in plan.bundles):
        workflow.deployment_settings.imply_deployment_method(DeploymentMethod.CONDA)


def _lock(layout: Layout) -> None:
    """Snakemake's own lock outlives a killed run, and would keep the same command from resuming."""
    lock = FileLock(layout.lock("workflow"), timeout=0)
    lock.acquire()
    atexit.register(lock.release)


def _freeze_config(workflow: Any, layout: Layout) -> None:
    """Give the jobs copies of the config files, as Snakemake would fail on a half-edited one."""
    settings = workflow.config_settings
    settings.configfiles = [
        shutil.copyfile(file, layout.config_at_launch(number, file.suffix).absolute())
        for number, file in enumerate(settings.configfiles)
    ]
