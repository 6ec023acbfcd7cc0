rule integrate:
    """Make one row of the run table."""
    input:
        task=lambda w: layout.task(plan.runs[w.run].task.id),
    output:
        run=layout.output("{run}"),
    log:
        layout.log("integrate", "{run}"),
    threads: lambda w: needs.for_run(plan.runs[w.run]).threads
    resources:
        mem_mb=lambda w, attempt: needs.for_run(plan.runs[w.run]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_run(plan.runs[w.run]).runtime(attempt),
    params:
        run=lambda w: plan.runs[w.run],
    script:
        "../scripts/integrate.py"
