rule environment:
    """Have Snakemake build a method's own environment, and note where it is."""
    output:
        layout.environment("{name}"),
    log:
        layout.log("environment", "{name}"),
    localrule: True
    conda:
        lambda w: str(plan.environments[w.name])
    shell:
        "printenv CONDA_PREFIX >{output:q} 2>{log:q}"


rule integrate:
    """Make and score a bundle of runs: rows of the run table, of one method on one dataset."""
    input:
        lambda w: ancient(plan.inputs_of(w.bundle)),
    output:
        layout.done("cpu", "{bundle}"),
    log:
        layout.log("jobs", "{bundle}"),
    conda:
        in_this_environment
    threads: lambda w: plan.bundles[w.bundle].request.threads
    resources:
        mem_mb=lambda w, attempt: plan.bundles[w.bundle].request.mem_mb(attempt),
        runtime=lambda w, attempt: plan.bundles[w.bundle].request.runtime(attempt),
    params:
        bundle=lambda w: plan.bundles[w.bundle],
    script:
        "../scripts/integrate.py"


# A rule of its own, so that a profile can give GPUs to these jobs alone.
use rule integrate as integrate_on_gpu with:
    output:
        layout.done("gpu", "{bundle}"),
