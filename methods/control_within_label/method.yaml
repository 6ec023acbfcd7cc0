title: Shuffled within label
about: Batches mix and types stay, but nothing within a type does.
script: ../control_shuffled/method.py
role: control
takes_labels: true
deterministic: true
parameters: {within: label}
resources: {minutes: 0.05}
