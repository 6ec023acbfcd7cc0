title: STACAS
citation: >-
  Andreatta et al. Semi-supervised integration of single-cell transcriptomics data.
  Nat Commun 15:872 (2024).
about: Weighted anchors, by `sf.tl.stacas`, on the genes of the grid.
outputs: [embedding]
scales_itself: true
deterministic: true
dimensions: 30
parameters:
  k_anchor: 5
  k_weight: 100
  alpha: 0.8
  anchor_coverage: 0.5
  linkage: single
resources: {threads: 8, minutes: 0.05}
environment: {packages: [scibflow]}
