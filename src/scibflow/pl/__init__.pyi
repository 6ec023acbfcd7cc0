from ._cluster_tree import coralysis_tree
from ._coralysis import (
    bin_genes,
    bin_groups,
    coralysis_coefficients,
    coralysis_rounds,
    probability_density,
    probability_umap,
    probability_vs_pseudotime,
)
from ._guide_tree import stacas_tree
from ._mapping import mapping_confidence, mapping_confusion, mapping_umap
from ._scatter import batch_vs_bio
from ._style import save
from ._summary import across_datasets, summary

__all__ = [
    "across_datasets",
    "batch_vs_bio",
    "bin_genes",
    "bin_groups",
    "coralysis_coefficients",
    "coralysis_rounds",
    "coralysis_tree",
    "mapping_confidence",
    "mapping_confusion",
    "mapping_umap",
    "probability_density",
    "probability_umap",
    "probability_vs_pseudotime",
    "save",
    "stacas_tree",
    "summary",
]
