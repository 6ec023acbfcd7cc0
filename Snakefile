import sys
from pathlib import Path

from snakemake.utils import min_version

from scibflow import InputError
from scibflow.pipeline import resources as needs
from scibflow.pipeline.plan import make_plan

min_version("9.27")

# Snakemake merges config files, so the demo's is read only when the user gives none.
if not workflow.configfiles and "datasets" not in config:

    configfile: Path(workflow.basedir, "config", "config.yaml")


try:
    plan = make_plan(config, Path(workflow.basedir, "methods"), workflow.configfiles)
except InputError as error:
    sys.exit(f"scibflow cannot start. {error}")
layout = plan.layout


wildcard_constraints:
    task="[^/]+",
    run="[^/]+/[^/]+/[^/]+",


rule all:
    default_target: True
    input:
        layout.stamp(plan.report_id),
        layout.table("ranking"),


include: "workflow/rules/data.smk"
include: "workflow/rules/integrate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/report.smk"
