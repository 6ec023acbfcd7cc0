title: Seurat CCA
citation: Stuart et al. Comprehensive integration of single-cell data. Cell 177:1888 (2019).
about: Seurat's anchor workflow, scored on the PCs of its scaled, corrected expression.
deterministic: true
fewest_cells: 31
parameters:
  reduction: cca
  k_anchor: 5
  k_weight: 100
resources: {threads: 1, base_mb: 2500, dense_copies: 40, minutes: 4}
environment: {packages: [r-seurat], conda: ../../envs/seurat.yaml}
