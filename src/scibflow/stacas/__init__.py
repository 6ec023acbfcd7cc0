"""STACAS: integration by weighted anchors, which cell-type labels can guide.

`integrate` runs it on an AnnData, with the help of `features` and `guide_tree`, and `add` corrects
new samples onto its result. The array code is in `kernels`.
"""
