title: fastMNN (scranpy)
citation: >-
  Haghverdi, Lun, Morgan and Marioni. Batch effects in single-cell RNA-sequencing data are
  corrected by matching mutual nearest neighbors. Nat Biotechnol 36:421 (2018).
about: "`scranpy.correct_mnn`, its author's successor to batchelor's, on batch-weighted PCs."
deterministic: true
dimensions: 50
parameters:
  num_neighbors: 15
  num_steps: 1
  merge_policy: rss
resources: {threads: 4, dense_copies: 3, minutes: 0.2}
environment: {packages: [scranpy]}
