# The benchmark of Sousa et al., on its public tasks. See docs/studies.md.
# snakemake --profile slurm --sdm conda --configfile config/coralysis_study.yaml
datasets:
  pancreas:
    url: https://ndownloader.figshare.com/files/24539828
    sha256: 97e6dfd65553e4d10aa3ef5d904362970a75c677c31d70fabc9234191a09db8c
    batch_key: tech
    label_key: celltype
  lung:
    url: https://ndownloader.figshare.com/files/24539942
    sha256: 623f84435efdce9af31fc2be393ae7d2dfcf427414567b2fd994ea7422f5feeb
    batch_key: batch
    label_key: cell_type
  immune:
    url: https://ndownloader.figshare.com/files/25717328
    sha256: 96709b5fa677d5eafc734793a7873a2c763453ba8abddad24c0fba39e0d7f2c8
    batch_key: batch
    label_key: final_annotation
    pseudotime_key: dpt_pseudotime
  # No hashes are published for the two simulations.
  simulation_1: {url: "https://ndownloader.figshare.com/files/33798263", batch_key: Batch, label_key: Group}
  simulation_2: {url: "https://ndownloader.figshare.com/files/33798764", batch_key: SubBatch, label_key: Group}

  # Place these three yourself, and check their columns and names with `scibflow check`.
  immune_human_mouse:  # from figshare article 12420968
    file: data/Immune_ALL_hum_mou.h5ad
    optional: true
    batch_key: batch
    label_key: final_annotation
  pbmc_balanced:  # Maan et al.'s two balanced batches, doi:10.6084/m9.figshare.24625302.v1
    file: data/pbmc_balanced.h5ad
    optional: true
    batch_key: batch
    label_key: celltype
  ifnb:  # Kang et al. 2018, with the Satija lab's labels
    file: data/ifnb.h5ad
    optional: true
    batch_key: batch
    label_key: cell_type

methods: [coralysis, scvi, scanorama, seurat_cca, seurat_rpca, harmony, fastmnn]
seeds: [0]
dimensions: native
rules: published

sweeps:
  imbalance:
    - kind: downsample
      datasets: pbmc_balanced
      batch: batch_2
      types: [B cell, Monocyte_CD14, Monocyte_FCGR3A]
    - kind: unshared
      datasets: ifnb
      remove: {CTRL: [CD14 Mono, CD4 Naive T], STIM: [CD16 Mono, CD4 Memory T]}
  reference_mapping:
    - {datasets: ifnb, reference: CTRL, swap: true, types: [CD16 Mono], methods: coralysis}

outdir: results/coralysis_study
