title: scGen
citation: >-
  Lotfollahi, Wolf and Theis. scGen predicts single-cell perturbation responses.
  Nat Methods 16:715 (2019).
about: pertpy's. It needs every label, so the unlabelled cells are aligned as one type.
outputs: [expression]
takes_labels: true
# The training of scGen's batch-removal tutorial, which scIB also uses.
parameters:
  max_epochs: 100
  batch_size: 32
  early_stopping_patience: 25
resources: {threads: 4, base_mb: 2000, dense_copies: 8, minutes: 12}
environment: {packages: [pertpy, scvi-tools, jax], conda: ../../envs/scgen.yaml}
