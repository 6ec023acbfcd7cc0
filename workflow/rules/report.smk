rule summarise:
    """Rank the runs, and write the tables and figures."""
    input:
        scores=[layout.scores(run) for run in plan.runs],
    output:
        tables=[
            layout.table(name)
            for name in ("runs", "scores", "scores_by_label", "ranking", "ranking_across")
        ],
        figures=plan.figures(),
        stamp=layout.stamp(plan.report_id),
    log:
        layout.log("summarise", "report"),
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
        runtime=15,
    params:
        plan=lambda w: plan,
    script:
        "../scripts/summarise.py"


onsuccess:
    print(layout.stamp(plan.report_id).read_text(encoding="utf-8"), file=sys.stderr)


# One failed job blocks every rule that gathers, so the others are ranked from here.
onerror:
    from scibflow.pipeline.report import write_report

    print(write_report(plan), file=sys.stderr)
