from pathlib import Path

from scibflow.pipeline import store
from scibflow.pipeline.jobs import job

with job(snakemake.log[0], snakemake.threads):
    from scibflow.pipeline.task import prepare

    task, dropped = prepare(snakemake.params.task)
    store.write_json({"cells": dropped}, Path(snakemake.output.dropped))
    store.write_h5ad(task, Path(snakemake.output.task))
