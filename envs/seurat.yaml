channels: [conda-forge]
dependencies:
  - r-base=4.5.3
  - r-seurat=5.5.1
  - r-seuratobject=5.4.0
  - r-matrix=1.7_6
  - r-irlba=2.3.7
  - r-jsonlite=2.0.0
