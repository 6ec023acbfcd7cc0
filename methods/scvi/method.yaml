title: scVI
citation: >-
  Lopez et al. Deep generative modeling for single-cell transcriptomics.
  Nat Methods 15:1053 (2018).
about: "scIB's model in scvi-tools: two layers, negative binomial."
outputs: [embedding]
reads: counts
dimensions: 30
# The model is the one that scIB benchmarks. Without max_epochs, scvi-tools chooses by cell count.
parameters:
  n_layers: 2
  n_hidden: 128
  gene_likelihood: nb
  max_epochs: null
resources: {threads: 4, base_mb: 1500, minutes: 11, gpu: true}
environment: {packages: [scvi-tools, torch], install: "pip install '.[scvi]'"}
