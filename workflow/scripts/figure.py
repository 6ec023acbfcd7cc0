from pathlib import Path

from scibflow.pipeline.report.figures import draw_one
from scibflow.pipeline.running.recording import log_to
from scibflow.results import Results

log_to(snakemake.log[0])
results = Results.read(Path(snakemake.input.provenance).parent)
draw_one(results, Path(snakemake.output[0]))
