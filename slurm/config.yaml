# `snakemake --profile slurm`. Each job asks for its own threads, memory and time, and doubles the
# last two on a retry.

# Your cluster: uncomment what it needs.
# default-resources:
#   slurm_partition: my_partition
#   slurm_account: my_account
# set-resources:
#   integrate_on_gpu:  # scVI and scANVI; no other job gets a GPU
#     slurm_partition: my_gpu_partition
#     gpu: 1
#     gpu_model: a100  # optional; a few clusters also need `tasks_per_gpu: 0`

executor: slurm
jobs: 100
retries: 2
latency-wait: 60
# `squeue` works with or without an accounting database; `sacct` without one waits for ever.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
