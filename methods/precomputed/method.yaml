title: Precomputed
about: Scores your own `obsm[key]`; without a `key`, each entry of four or more dimensions.
reads: obsm
deterministic: true
parameters: {key: null}
resources: {threads: 1, minutes: 0.05}
