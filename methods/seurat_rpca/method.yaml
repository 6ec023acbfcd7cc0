title: Seurat RPCA
citation: Hao et al. Integrated analysis of multimodal single-cell data. Cell 184:3573 (2021).
about: The same workflow, with anchors from reciprocal PCA.
script: ../seurat_cca/method.R
deterministic: true
fewest_cells: 31
parameters:
  reduction: rpca
  k_anchor: 5
  k_weight: 100
resources: {threads: 1, base_mb: 2500, dense_copies: 30, minutes: 2}
environment: {packages: [r-seurat], conda: ../../envs/seurat.yaml}
