import os
import sys


wildcard_constraints:
    bundle="[^/]+/[^/]+",
    run="[^/]+/[^/]+/[^/]+",


# Each run also leaves its folder under runs/. Snakemake deletes a failed job's declared outputs, so
# declaring those folders would let one run's crash cost the others.
rule integrate:
    """Make and score a bundle of runs: rows of the run table, of one method on one dataset."""
    input:
        study.inputs_of_bundle,
    output:
        scores=layout.bundle_scores("cpu", "{bundle}"),
    log:
        layout.log("bundles", "{bundle}"),
    conda:
        lambda wildcards: study.bundle(wildcards.bundle).conda_file
    threads: lambda wildcards: needs_of_bundle(wildcards).threads
    resources:
        mem_mb=lambda wildcards, attempt: needs_of_bundle(wildcards).mem_mb(attempt),
        runtime=lambda wildcards, attempt: needs_of_bundle(wildcards).runtime(attempt),
    params:
        # A method's own environment has no scibflow, so this Python runs the job inside it.
        # Snakemake drops the PYTHONPATH there, which may be how scibflow is found.
        python=sys.executable,
        python_path=lambda wildcards: os.environ.get("PYTHONPATH", ""),
        launch=layout.launch,
    shell:
        "PYTHONPATH={params.python_path:q} {params.python:q} -P -m scibflow.pipeline.running"
        " {params.launch:q} {wildcards.bundle} {threads} {log:q}"


# A rule of its own, so that a profile can give GPUs to these jobs alone.
use rule integrate as integrate_on_gpu with:
    output:
        scores=layout.bundle_scores("gpu", "{bundle}"),


rule embedding:
    """Copy a run's output to a path that your own rules can ask for."""
    input:
        study.inputs_of_embedding,
    output:
        layout.embedding("{run}"),
    log:
        layout.log("embedding", "{run}"),
    localrule: True
    params:
        stored=lambda wildcards: layout.output(study.named_run(wildcards.run)),
    shell:
        "cp -- {params.stored:q} {output:q} 2>{log:q}"
