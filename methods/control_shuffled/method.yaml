title: Shuffled
about: The unintegrated PCs, shuffled among all the cells. Batches mix, and no biology is left.
role: control
deterministic: true
parameters: {within: null}
resources: {minutes: 0.05}
