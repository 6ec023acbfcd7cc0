from scibflow.pipeline.running.logs import limit_threads, logged

limit_threads(snakemake.threads)
with logged(snakemake.log[0]):
    from scibflow.pipeline.data.task import prepare

    prepare(*snakemake.params.job)
