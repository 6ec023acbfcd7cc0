# Snakemake applies this to every run, and lets it override `--profile`, so it holds only what is
# right everywhere: one method's crash must not stop the others, and a killed run must resume.
keep-going: true
rerun-incomplete: true
# A result's path holds a digest of its data, settings and versions. Snakemake's other triggers
# would start jobs with nothing to do, such as after a comment is added to a script.
rerun-triggers: [mtime]
scheduler: greedy
# The workflow takes a lock of its own, which a killed run lets go of.
nolock: true
