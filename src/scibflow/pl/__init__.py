"""Figures. Each function returns a matplotlib Figure, which `save` writes."""

from scibflow.coralysis.plots.cluster_tree import coralysis_tree
from scibflow.coralysis.plots.mapping import mapping_confidence, mapping_confusion, mapping_umap
from scibflow.coralysis.plots.model import (
    bin_genes,
    bin_groups,
    coralysis_coefficients,
    coralysis_rounds,
    probability_density,
    probability_umap,
    probability_vs_pseudotime,
)
from scibflow.core.plots.style import save
from scibflow.results.plots.certainty import rank_ranges, rank_vs_weight
from scibflow.results.plots.common import method_styles
from scibflow.results.plots.details import composition, metric_heatmap, type_scores, umaps
from scibflow.results.plots.summary import across_datasets, summary
from scibflow.results.plots.sweeps import sweep, sweep_confusion
from scibflow.results.plots.variants import (
    batch_vs_bio,
    cilisi_vs_silhouette,
    input_effects,
    time_and_memory,
)
from scibflow.stacas.plots import stacas_tree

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
