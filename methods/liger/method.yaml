title: LIGER
citation: >-
  Gao et al. Iterative single-cell multi-omic integration using online learning.
  Nat Biotechnol 39:1000 (2021).
about: pyliger's online iNMF and quantile normalisation, on the genes that every batch expresses.
reads: counts
fewest_cells: 31
dimensions: 20
parameters:
  value_lambda: 5.0
  max_epochs: 5
  miniBatch_size: 5000
resources: {threads: 2, base_mb: 1200, dense_copies: 6, minutes: 1}
environment: {packages: [pyliger], conda: ../../envs/liger.yaml}
