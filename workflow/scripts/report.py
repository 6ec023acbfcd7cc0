from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.running.recording import limit_threads, recorded
from scibflow.pipeline.storage import store

limit_threads(snakemake.threads)
launch = Launch.read(snakemake.params.launch)
plan = launch.plan

with recorded(plan.layout.report_step, launch.id):
    # Numba loads after the threads are limited.
    from scibflow.pipeline.report.closing import closing_lines
    from scibflow.pipeline.report.write import write_report

    verdicts = write_report(plan, snakemake.threads)
    record = {"report_id": plan.report_id, "closing_lines": closing_lines(plan, verdicts)}
    store.write_json(record, plan.layout.report_step.result)
