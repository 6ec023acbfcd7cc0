title: ComBat
citation: >-
  Johnson, Li and Rabinovic. Adjusting batch effects in microarray expression data using empirical
  Bayes methods. Biostatistics 8:118 (2007).
about: scanpy's. Scaled input has no batch means or variances left for it to correct.
outputs: [expression]
takes_scaled: false
deterministic: true
fewest_cells: 2
resources: {threads: 2, base_mb: 600, dense_copies: 12, minutes: 0.1}
environment: {packages: [scanpy]}
