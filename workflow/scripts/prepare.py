from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.running.recording import limit_threads, recorded

limit_threads(snakemake.threads)
launch = Launch.read(snakemake.params.launch)
layout = launch.plan.layout
task = launch.plan.tasks_by_data[snakemake.wildcards.data]

with recorded(layout.prepare_step(task.data_id), launch.id):
    from scibflow.pipeline.data.task import prepare  # Numba loads after the threads are limited

    prepare(task, layout)
