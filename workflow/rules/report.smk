from scibflow.pipeline.report.figure_names import EXTENSIONS


wildcard_constraints:
    figure=study.figure_pattern,
    extension="|".join(EXTENSIONS),


rule report:
    """Rank the runs, and write the tables, the page and all of figures/."""
    input:
        study.inputs_of_report,
    output:
        page=report(layout.page, category="Report"),
        tables=layout.tables,
        provenance=layout.provenance,
    log:
        layout.report_step.log,
    threads: 2
    resources:
        mem_mb=lambda wildcards, attempt: needs_of_report().mem_mb(attempt),
        runtime=lambda wildcards, attempt: needs_of_report().runtime(attempt),
    params:
        launch=layout.launch,
    script:
        "../scripts/report.py"


rule figure:
    """Draw one of the report's figures from its tables, for a rule of your own that asks for it."""
    input:
        tables=rules.report.output.tables,
        provenance=rules.report.output.provenance,
    output:
        report(layout.figure("{figure}", "{extension}"), category="Figures"),
    log:
        layout.log("figure", "{figure}.{extension}"),
    localrule: True
    script:
        "../scripts/figure.py"


onsuccess:
    study.print_verdict()


# One failed job blocks the rule `report`, so the other runs are ranked from here.
onerror:
    study.report_what_finished()
