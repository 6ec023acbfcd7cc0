from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.running.recording import limit_threads, recorded

limit_threads(snakemake.threads)
launch = Launch.read(snakemake.params.launch)
layout = launch.plan.layout
task = launch.plan.tasks_by_labels[snakemake.wildcards.labels]

with recorded(layout.unintegrated_step(task.data_id, task.labels_digest), launch.id):
    from scibflow.pipeline.running import steps  # Numba loads after the threads are limited

    steps.summarize_unintegrated(task, layout, snakemake.threads)
