# The studies behind docs/studies.md. Run it from the folder that holds data/, with `--sdm conda`.
datasets:
  pancreas: {file: data/pancreas.h5ad, batch_key: batch, label_key: cell_type}
  ifnb: {file: data/ifnb.h5ad, batch_key: batch, label_key: cell_type}
methods: []
features: hvg
seeds: [0]
panel: cilisi
outdir: studies
sweeps:
  label_noise:
    - &noise
      kind: shuffled
      datasets: pancreas
      methods: [ss_stacas, scanvi, scgen, stacas, harmony]
    - {<<: *noise, kind: unknown, levels: [0, 0.2, 0.5]}
  imbalance:
    - kind: drop_types
      datasets: pancreas
      levels: [0, 1, 2, 4]  # one batch has only six types
      methods: [ss_stacas, stacas, coralysis, harmony, scanorama, fastmnn, combat, seurat_cca, seurat_rpca, scvi, scanvi]
    - kind: unshared
      datasets: ifnb
      levels: [0]
      remove: {CTRL: [CD14 Mono, CD4 Naive T], STIM: [CD16 Mono, CD4 Memory T]}
      methods: [coralysis, stacas, harmony, scanorama, fastmnn, scvi, seurat_cca, seurat_rpca]
    - kind: downsample
      datasets: ifnb
      balance: 200
      batch: STIM
      types: [B, CD14 Mono, CD16 Mono]
      methods: [coralysis, stacas, harmony, scanorama, fastmnn, seurat_cca, seurat_rpca]
  reference_mapping:
    - {datasets: ifnb, reference: CTRL, swap: true, types: [CD16 Mono], seeds: [0, 1, 2]}
    - {datasets: pancreas, reference: [baron_human1, baron_human2, baron_human3, baron_human4], seeds: [0, 1, 2]}
