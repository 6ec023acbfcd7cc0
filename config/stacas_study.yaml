# The benchmark of Andreatta et al. 2024, on its public tasks. See docs/studies.md.
# snakemake --profile slurm --sdm conda --configfile config/stacas_study.yaml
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
  t_cells:  # no hash is published
    url: https://drive.switch.ch/index.php/s/QzmSXI38KiVf1Yv/download
    batch_key: Study
    label_key: celltype

methods: [stacas, ss_stacas, harmony, scanorama, scvi, scanvi, combat, fastmnn, seurat_cca, seurat_rpca, scgen]
features: [hvg]
seeds: [0]
rules: published
panel: cilisi
panels:
  # scIB's panel as the study used it: without hvg_overlap.
  study: [pcr_batch, asw_batch, graph_ilisi, graph_connectivity, kbet, nmi, ari, asw_label,
          isolated_f1, isolated_asw, graph_clisi, cell_cycle, trajectory]

sweeps:
  label_noise:
    - {kind: shuffled, methods: [ss_stacas, scanvi, scgen, stacas, harmony]}
    - {kind: unknown, methods: [ss_stacas, scanvi, scgen, stacas, harmony]}
  imbalance:
    - {kind: drop_types, datasets: pancreas, levels: [0, 1, 2, 3, 4, 5, 6, 7]}

outdir: results/stacas_study
