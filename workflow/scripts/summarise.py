from pathlib import Path

from scibflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.threads):
    from scibflow.pipeline.report import write_report

    closing_lines = write_report(snakemake.params.plan)
    Path(snakemake.output.stamp).write_text(closing_lines, encoding="utf-8")
