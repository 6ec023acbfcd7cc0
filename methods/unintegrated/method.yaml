title: Unintegrated
about: Always in the table. Never scaled, since scaling within batches is a correction.
outputs: [expression]
role: baseline
deterministic: true
resources: {minutes: 0.05}
