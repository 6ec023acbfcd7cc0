"""The array code of STACAS (Andreatta et al. 2024), which corrects batches by weighted anchors.

In the order in which they run:

- `features` chooses the variable genes.
- `integration` drives the rest.
- `anchors` finds and weighs the mutual nearest neighbours between batches.
- `tree` orders the merges of batches.
- `correction` works out what one merge subtracts from each query cell.
- `expression` applies those corrections without making the matrix dense.
- `embedding` takes the PCA of the corrected expression.
"""
