from pathlib import Path

from scibflow.pipeline.running.worker import run_bundle

if __name__ == "__main__":  # each step's process imports this file too
    run_bundle(snakemake.params.bundle, snakemake.threads, Path(snakemake.log[0]))
    Path(snakemake.output[0]).touch()
