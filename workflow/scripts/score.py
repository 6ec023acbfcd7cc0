from pathlib import Path

from scibflow.pipeline import store
from scibflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.threads):
    from scibflow.pipeline.scoring import score_run

    output = store.read_h5ad(Path(snakemake.input.run))
    before = store.read_h5ad(Path(snakemake.input.before))
    task = store.read_h5ad(Path(snakemake.input.task)) if snakemake.input.task else None
    run, metrics = snakemake.params.run, snakemake.params.metrics
    scores = score_run(output, before, run, metrics, snakemake.threads, task)
    store.write_json(scores, Path(snakemake.output.scores))
