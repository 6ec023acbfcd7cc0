channels: [conda-forge]
dependencies:
  - python=3.12
  - pertpy=1.0.3
  - scvi-tools=1.4.2
  - pytorch-cpu=2.8.0
  - jax=0.9.0
  - jaxlib=0.9.0=cpu*
  - flax=0.12.6
  - numpyro=0.21.0
  - optax=0.2.8
  - lightning=2.6.6
  - anndata=0.12.19
  - statsmodels=0.14.6  # pertpy imports a module that 0.15 removed,
  - scanpy=1.11.5  # and a function that scanpy 1.12 removed
  - pandas=2.3.3
  - numpy=2.4
