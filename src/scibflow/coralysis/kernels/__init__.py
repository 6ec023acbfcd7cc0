"""The array code of Coralysis (Sousa et al.), which clusters cells top-down with classifiers.

In the order in which they run:

- `training` drives the next two.
- `profiles` averages small groups of cells into the profiles that the classifiers learn from.
- `rounds` clusters the profiles into 2, 4, 8... clusters, with `sampling` and `logistic`.
- `prediction` applies the trained classifiers to every cell.
- `embedding` takes the PCA of the cells' cluster probabilities.
- `novelty` scores query cells that have been mapped onto a reference.
"""
