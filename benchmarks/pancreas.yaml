# The README's report. Run it from the folder that holds data/.
datasets:
  pancreas: {file: data/pancreas.h5ad, batch_key: batch, label_key: cell_type}
methods: [coralysis, stacas, ss_stacas, harmony, scanorama, combat, fastmnn, bbknn, controls]
seeds: [0]
outdir: studies
