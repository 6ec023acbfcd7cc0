title: ssSTACAS
citation: >-
  Andreatta et al. Semi-supervised integration of single-cell transcriptomics data.
  Nat Commun 15:872 (2024).
about: STACAS, without the anchors that join different labels.
outputs: [embedding]
takes_labels: true
scales_itself: true
deterministic: false  # below full confidence, anchors are dropped at random
dimensions: 30
parameters:
  k_anchor: 5
  k_weight: 100
  alpha: 0.8
  anchor_coverage: 0.5
  linkage: single
  label_confidence: 1.0
resources: {threads: 8, minutes: 0.05}
environment: {packages: [scibflow]}
