rule report:
    """Rank the runs, and write the tables, the figures and the page."""
    input:
        ancient(plan.markers),
    output:
        page=layout.root / "report.html",
        tables=layout.tables,
        stamp=layout.stamp(plan.report_id),
    log:
        layout.log("report", "report"),
    conda:
        in_this_environment
    threads: 2
    resources:
        mem_mb=lambda w, attempt: needs.for_report(plan.tasks).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_report(plan.tasks).runtime(attempt),
    params:
        plan=lambda w: plan,
    script:
        "../scripts/report.py"


onsuccess:
    if layout.stamp(plan.report_id).exists():
        print_last(layout.stamp(plan.report_id).read_text(encoding="utf-8"))


# One failed job blocks every rule that gathers, so the others are ranked from here.
onerror:
    from scibflow.pipeline.report.write import write_after_failure

    print_last(write_after_failure(plan))
