title: Unintegrated
outputs: [expression]
baseline: true
deterministic: true
resources: {minutes: 1}
