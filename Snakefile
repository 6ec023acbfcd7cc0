from snakemake.utils import min_version

from scibflow.pipeline.snakefile.study import Study

min_version("9.27")

# The plan of what to run, and the paths of the results. docs/workflow.md has a map of the rules.
study = Study.of(workflow, config)
layout = study.layout


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/integrate.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        figures_to_show,
