"""What the Snakefile and its rules call. Only this folder knows Snakemake."""
