"""Coralysis: integration by multi-level divisive clustering, and mapping onto its references.

`integrate` trains it on an AnnData, and `fit` is what that stores. `inspection`, `states`,
`reference` and `plots` read the stored result. The array code is in `kernels`.
"""
