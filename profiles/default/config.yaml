# Snakemake applies this to every run, and lets it override `--profile`, so it holds only what is
# right everywhere: one method's crash must not stop the others, and a killed run must resume.
keep-going: true
rerun-incomplete: true
# A result's path holds a digest of its settings and code, so Snakemake need not track them too.
rerun-triggers: [mtime]
scheduler: greedy
# The workflow takes a lock of its own, which a killed run lets go of.
nolock: true
