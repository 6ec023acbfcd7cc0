# The README's report: every method. Run it from the folder that holds data/, with `--sdm conda`.
datasets:
  pancreas: {file: data/pancreas.h5ad, batch_key: batch, label_key: cell_type}
methods:
  - coralysis
  - stacas
  - ss_stacas
  - harmony
  - scanorama
  - scvi
  - scanvi
  - combat
  - fastmnn
  - bbknn
  - seurat_cca
  - seurat_rpca
  - liger
  - {method: scgen, scaling: unscaled, seeds: [0]}
  - controls
outdir: studies
