title: scANVI
citation: >-
  Xu et al. Probabilistic harmonization and annotation of single-cell transcriptomics data with
  deep generative models. Mol Syst Biol 17:e9620 (2021).
about: Goes on from scVI's model, which is trained once. Its time includes that training.
script: ../scvi/method.py
starts_from: scvi
reads: counts
takes_labels: true
dimensions: 30
# The first four are scVI's; the last two are those of scvi-tools' integration tutorial.
parameters:
  n_layers: 2
  n_hidden: 128
  gene_likelihood: nb
  max_epochs: null
  label_epochs: 20
  n_samples_per_label: 100
resources: {threads: 4, base_mb: 1500, minutes: 2, gpu: true}
environment: {packages: [scvi-tools, torch], install: "pip install '.[scvi]'"}
