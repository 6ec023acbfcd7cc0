# Every result's path ends in a digest of all that it depends on, so no rule goes by dates
# (`ancient`), and the data file is no `input`: Snakemake would read braces in it as wildcards.
rule prepare:
    """Normalise a dataset, and choose its variable genes."""
    output:
        layout.task("{data}"),
        layout.dropped_cells("{data}"),
    log:
        layout.log("prepare", "{data}"),
    conda:
        in_this_environment
    threads: 1
    resources:
        mem_mb=lambda w, attempt: needs.for_task(plan.by_data[w.data]).mem_mb(attempt),
        runtime=lambda w, attempt: needs.for_task(plan.by_data[w.data]).runtime(attempt),
    params:
        job=lambda w: (plan.by_data[w.data], layout),
    script:
        "../scripts/prepare.py"
