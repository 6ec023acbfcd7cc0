"""The kinds of figure, by the start of their files' names. The rules read this, so it is light."""

EXTENSIONS = ["png", "pdf"]
HEADINGS = {
    "across_datasets": "Across datasets",
    "summary": "Every score",
    "rank_ranges": "Intervals and ranges of ranks",
    "rank_vs_weight": "Rank against the batch weight",
    "batch_vs_bio": "Batch correction against bio conservation",
    "cilisi_vs_silhouette": "CiLISI against the label silhouette",
    "umaps": "UMAPs of each method's best run",
    "type_scores": "Each cell type",
    "composition": "Batches and labels",
    "input_effects": "The effect of variable genes and of scaling",
    "metric_heatmap": "Every metric, z-scored",
    "time_and_memory": "Time and memory",
    "graph_summary": "With graph outputs, on the metrics they have",
    "sweep": "Sweep",
    "sweep_confusion": "Sweep",
}
