from pathlib import Path

from scibflow.pipeline import store
from scibflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.threads):
    from scibflow.pipeline.runner import run_method

    task = store.read_h5ad(Path(snakemake.input.task))
    output = run_method(task, snakemake.params.run, snakemake.threads)
    store.write_h5ad(output, Path(snakemake.output.run))
