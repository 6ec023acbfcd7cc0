# `snakemake --profile slurm`. Each rule asks for its own threads, memory and time, and doubles
# the last two on a retry.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60

# Uncomment what your cluster needs.
# default-resources:
#   slurm_partition: my_partition
#   slurm_account: my_account

# Without an accounting database (`sacct` fails), Snakemake would wait for ever.
# slurm-status-command: squeue
