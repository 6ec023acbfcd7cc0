# The demo: simulated data, so nothing is downloaded. config/README.md explains every key.
datasets:
  demo:
    simulate: {n_cells: 900, n_genes: 1000, n_batches: 3, n_types: 5}
    batch_key: batch
    label_key: cell_type
    n_hvg: 400
  # my_study:
  #   file: data/my_study.h5ad
  #   batch_key: batch
  #   label_key: cell_type

# Folders in methods/. The unintegrated data is always scored too.
methods: [coralysis, stacas, ss_stacas, harmony, scanorama, scvi]

# Every combination is run. For a first look at large data, keep only hvg and unscaled.
features: [hvg, full]
scaling: [unscaled, scaled]

# Scores are averaged over seeds. Use three or more before trusting a small difference.
seeds: [0]

outdir: results
