title: Scanorama
citation: >-
  Hie, Bryson and Berger. Efficient integration of heterogeneous single-cell transcriptomes using
  Scanorama. Nat Biotechnol 37:685 (2019).
about: "`knn` shrinks to the smallest batch."
outputs: [embedding, expression]
dimensions: 100
parameters:
  knn: 20
  sigma: 15.0
  alpha: 0.1
resources: {threads: 4, base_mb: 700, dense_copies: 22, minutes: 0.5}
environment: {packages: [scanorama], install: "pip install '.[scanorama]'"}
