title: BBKNN
citation: >-
  Polanski et al. BBKNN: fast batch alignment of single cell transcriptomes.
  Bioinformatics 36:964 (2020).
about: On the PCs of the input. A graph has fewer metrics, so it is ranked in a table of its own.
outputs: [graph]
scales_itself: true
deterministic: true
fewest_cells: 3
dimensions: 50
parameters:
  neighbors_within_batch: 3
resources: {threads: 1, base_mb: 900, minutes: 1}
environment: {packages: [bbknn, annoy], install: "pip install '.[bbknn]'"}
