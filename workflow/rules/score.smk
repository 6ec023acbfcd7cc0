scib_engine = plan.config.metrics.engine == "scib"


rule before:
    """Compute, once per task, what the metrics need of the unintegrated data."""
    input:
        task=layout.task("{task}"),
    output:
        before=layout.before("{task}"),
    log:
        layout.log("before", "{task}"),
    threads: lambda w: needs.for_task(plan.tasks[w.task]).threads
    resources:
        mem_mb=lambda w, attempt: needs.for_task(plan.tasks[w.task]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_task(plan.tasks[w.task]).runtime(attempt),
    script:
        "../scripts/before.py"


rule score:
    """Compute every metric on each output of a run."""
    input:
        run=layout.output("{run}"),
        before=lambda w: layout.before(plan.runs[w.run].task.id),
        task=lambda w: layout.task(plan.runs[w.run].task.id) if scib_engine else [],
    output:
        scores=layout.scores("{run}"),
    log:
        layout.log("score", "{run}"),
    threads: lambda w: needs.for_scores(plan.runs[w.run]).threads
    resources:
        mem_mb=lambda w, attempt: needs.for_scores(plan.runs[w.run]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_scores(plan.runs[w.run]).runtime(attempt),
    params:
        run=lambda w: plan.runs[w.run],
        metrics=plan.config.scored,
    script:
        "../scripts/score.py"
