# Snakemake applies this to every run, and lets it override `--profile`, so it holds only what is
# right everywhere: one method's crash must not stop the others, and a killed run must resume.
keep-going: true
rerun-incomplete: true
