title: Harmony
citation: >-
  Korsunsky et al. Fast, sensitive and accurate integration of single-cell data with Harmony.
  Nat Methods 16:1289 (2019).
about: harmonypy, on the PCs of the input. It stops on a gain under 0.01%, as harmonypy 0.2 did.
outputs: [embedding]
scales_itself: true
dimensions: 50
parameters:
  theta: 2.0
  sigma: 0.1
  max_iter_harmony: 10
  # harmonypy 2.1's own 0.01 can end a run after one iteration, before the batches have mixed.
  epsilon_harmony: 0.0001
resources: {threads: 4, minutes: 0.05}
environment: {packages: [harmonypy]}
