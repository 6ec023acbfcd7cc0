title: Coralysis
citation: >-
  Sousa, Smolander, Junttila and Elo. Coralysis enables sensitive identification of imbalanced
  cell types and states in single-cell data via multi-level integration.
about: Multi-level clustering, by `sf.tl.coralysis`.
outputs: [embedding]
scales_itself: true
maps: true
dimensions: 50
parameters:
  n_clusters: 16
  n_runs: 50
  penalty: l1
  cost: 0.3
  ridge: 1.0
  n_groups: 500
resources: {threads: 8, base_mb: 700, minutes: 0.5}
environment: {packages: [scibflow, scranpy]}
