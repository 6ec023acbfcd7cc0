from ._certainty import rank_ranges, rank_vs_weight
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
from ._details import composition, metric_heatmap, type_scores, umaps
from ._guide_tree import stacas_tree
from ._mapping import mapping_confidence, mapping_confusion, mapping_umap
from ._results import method_styles
from ._style import save
from ._summary import across_datasets, summary
from ._sweeps import sweep, sweep_confusion
from ._variants import batch_vs_bio, cilisi_vs_silhouette, input_effects, time_and_memory

__all__ = [
    "across_datasets",
    "batch_vs_bio",
    "bin_genes",
    "bin_groups",
    "cilisi_vs_silhouette",
    "composition",
    "coralysis_coefficients",
    "coralysis_rounds",
    "coralysis_tree",
    "input_effects",
    "mapping_confidence",
    "mapping_confusion",
    "mapping_umap",
    "method_styles",
    "metric_heatmap",
    "probability_density",
    "probability_umap",
    "probability_vs_pseudotime",
    "rank_ranges",
    "rank_vs_weight",
    "save",
    "stacas_tree",
    "summary",
    "sweep",
    "sweep_confusion",
    "time_and_memory",
    "type_scores",
    "umaps",
]
