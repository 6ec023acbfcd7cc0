"""The kinds of figure, and their files' names. The rules read this, so it is light."""

from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.storage.naming import slug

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


def stem_of(kind: str, *names: str) -> str:
    """Return a figure's file name, without the extension."""
    return "_".join([kind, *map(slug, names)])


def possible_stems(plan: Plan) -> list[str]:
    """Return the name of every figure that the plan's report could have."""
    of_a_dataset = HEADINGS.keys() - {"across_datasets", "sweep", "sweep_confusion"}
    stems = {"across_datasets"}
    stems |= {stem_of(kind, task.name) for task in plan.tasks for kind in of_a_dataset}
    for row in plan.table:
        if row.point:
            sweep = row.run.task.name, row.point.name
            stems.add(stem_of("sweep", *sweep))
            if row.run.reference:
                stems.add(stem_of("sweep_confusion", *sweep, row.name, row.point.kind))
    return sorted(stems)
