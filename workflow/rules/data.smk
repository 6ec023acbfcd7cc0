rule prepare:
    """Check and normalise a dataset, and choose its variable genes."""
    input:
        data=lambda w: plan.tasks[w.task].file or [],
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
