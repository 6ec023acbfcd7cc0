rule before:
    """Compute, once per task, what the metrics need of the unintegrated data."""
    input:
        ancient(layout.task("{data}")),
    output:
        layout.before("{data}", "{truth}"),
    log:
        layout.log("before", "{data}/{truth}"),
    conda:
        in_this_environment
    threads: lambda w: needs.for_task(plan.by_truth[w.truth]).threads
    resources:
        mem_mb=lambda w, attempt: needs.for_task(plan.by_truth[w.truth]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_task(plan.by_truth[w.truth]).runtime(attempt),
    params:
        job=lambda w: (plan.by_truth[w.truth], layout),
    script:
        "../scripts/before.py"
