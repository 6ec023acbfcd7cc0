from pathlib import Path

from scibflow.pipeline.running.logs import limit_threads, logged

limit_threads(snakemake.threads)
with logged(snakemake.log[0]):
    from scibflow.pipeline.report.write import write_report

    closing_lines = write_report(snakemake.params.plan, snakemake.threads)
    Path(snakemake.output.stamp).write_text(closing_lines, encoding="utf-8")
