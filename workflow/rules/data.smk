# The data file is no `input`: its size and date are in the task's id, and Snakemake would read
# braces in its path as wildcards.
rule prepare:
    """Check and normalise a dataset, and choose its variable genes."""
    output:
        task=layout.task("{task}"),
        dropped=layout.dropped_cells("{task}"),
    log:
        layout.log("prepare", "{task}"),
    threads: 1
    resources:
        mem_mb=lambda w, attempt: needs.for_task(plan.tasks[w.task]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_task(plan.tasks[w.task]).runtime(attempt),
    params:
        task=lambda w: plan.tasks[w.task],
    script:
        "../scripts/prepare.py"
