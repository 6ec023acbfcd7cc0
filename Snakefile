from snakemake.utils import min_version

from scibflow.pipeline.planning import resources as needs
from scibflow.pipeline.planning.workflow import (
    in_this_environment,
    lock_results,
    plan_for,
    print_last,
)

min_version("9.27")

plan = plan_for(workflow, config)
layout = plan.layout


wildcard_constraints:
    data="[^/]+",
    truth="[0-9a-f]+",
    bundle="[^/]+/[^/]+",


rule all:
    default_target: True
    input:
        layout.stamp(plan.report_id),
        layout.root / "report.html",
        layout.tables,
        plan.markers,


include: "workflow/rules/data.smk"
include: "workflow/rules/integrate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/report.smk"


onstart:
    lock_results(plan)
