title: One-hot labels
about: Each type is a point with a little jitter, the ceiling of every label score.
role: control
takes_labels: true
deterministic: true
parameters: {jitter: 0.01}
resources: {minutes: 0.05}
