from scibflow.pipeline.running.logs import limit_threads, logged

limit_threads(snakemake.threads)
with logged(snakemake.log[0]):
    from scibflow.pipeline.running.steps import before

    before(*snakemake.params.job, snakemake.threads)
