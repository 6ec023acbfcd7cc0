title: Shuffled
about: The unintegrated PCs, dealt out at random. Batches mix, and no biology is left.
role: control
deterministic: true
parameters: {within: null}
resources: {minutes: 0.05}
