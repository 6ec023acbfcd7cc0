title: Shuffled within batch
about: Batches stay apart, and no biology is left.
script: ../control_shuffled/method.py
role: control
deterministic: true
parameters: {within: batch}
resources: {minutes: 0.05}
