from pathlib import Path

from scibflow.pipeline import store
from scibflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.threads):
    from scibflow.pipeline.scoring import describe_before

    before = describe_before(store.read_h5ad(Path(snakemake.input.task)), snakemake.threads)
    store.write_h5ad(before, Path(snakemake.output.before))
