"""Every metric and panel, once. Reading this imports none of the code that computes them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from scibflow.core.errors import require_choice

OK, FAILED, NOT_APPLICABLE, NOT_RUN = "ok", "failed", "not applicable", "not run"
# Stands for the features and the scaling of an embedding that the user made.
GIVEN = "given"
NO_LABELS = "the cells have no labels"
Rules = Literal["fair", "published"]
Rescaling = Literal["rivals", "controls", "none"]
RESCALINGS = {
    "rivals": "rescaled over the rivals",
    "controls": "rescaled over the controls",
    "none": "not rescaled",
}


class Metric(NamedTuple):
    """The metric's function has its name, in the `metrics` module of its group.

    A `graph` metric scores any output; the others need an embedding, and those of `distances` are
    estimated on very large data, as are those of the graph.
    """

    title: str
    group: Literal["batch", "bio"]
    reads: Literal["graph", "distances", "values"]
    panels: tuple[str, ...] = ()


METRICS = {
    "pcr_batch": Metric("PCR batch", "batch", "values", ("scib", "robust")),
    "asw_batch": Metric("Batch ASW", "batch", "distances", ("scib",)),
    "graph_ilisi": Metric("Graph iLISI", "batch", "graph", ("scib",)),
    "graph_connectivity": Metric("Graph connectivity", "batch", "graph", ("scib",)),
    "kbet": Metric("kBET", "batch", "graph", ("scib",)),
    "cilisi": Metric("CiLISI", "batch", "distances", ("cilisi", "robust")),
    "cilisi_means": Metric("CiLISI, per label", "batch", "distances"),
    "norm_ilisi": Metric("iLISI", "batch", "distances"),
    "bras": Metric("BRAS", "batch", "values", ("robust",)),
    "nmi": Metric("NMI", "bio", "graph", ("scib", "robust")),
    "ari": Metric("ARI", "bio", "graph", ("scib",)),
    "balanced_ari": Metric("Balanced ARI", "bio", "graph", ("robust",)),
    "asw_label": Metric("Label ASW", "bio", "distances", ("scib", "cilisi")),
    "isolated_f1": Metric("Isolated label F1", "bio", "graph", ("scib", "robust")),
    "isolated_asw": Metric("Isolated label ASW", "bio", "distances", ("scib",)),
    "graph_clisi": Metric("Graph cLISI", "bio", "graph", ("scib",)),
    "norm_clisi": Metric("cLISI", "bio", "distances"),
    "cell_cycle": Metric("Cell cycle", "bio", "values", ("scib",)),
    "hvg_overlap": Metric("HVG overlap", "bio", "values", ("scib",)),
    "trajectory": Metric("Trajectory", "bio", "graph", ("scib",)),
    "scgraph": Metric("scGraph", "bio", "values", ("robust",)),
    "label_purity": Metric("Label purity", "bio", "graph"),
    "condition_kept": Metric("Condition kept", "bio", "values"),
}
# The report reads these two, though no built-in panel ranks them.
REPORTED = "label_purity", "condition_kept"
ALWAYS_SCORED = [name for name, metric in METRICS.items() if metric.panels or name in REPORTED]


class Panel(NamedTuple):
    """Metrics ranked together. Under the fair rules, graph outputs join only if `graphs`."""

    name: str
    metrics: tuple[str, ...]
    graphs: bool = False

    @property
    def has_both_groups(self) -> bool:
        return len({METRICS[name].group for name in self.metrics}) == 2

    def for_graphs(self) -> "Panel":
        shared = tuple(name for name in self.metrics if METRICS[name].reads == "graph")
        return Panel(f"{self.name}_graph", shared, graphs=True)


PANELS = {
    panel: Panel(panel, tuple(name for name, metric in METRICS.items() if panel in metric.panels))
    for panel in ("scib", "cilisi", "robust")
}


def with_own_panels(own: Mapping[str, Sequence[str]]) -> dict[str, Panel]:
    """Return the built-in panels and the user's, which `own` gives as metric names by panel."""
    return PANELS | {name: Panel(name, tuple(metrics)) for name, metrics in own.items()}


def as_panel(panel: str | Panel) -> Panel:
    if isinstance(panel, str):
        require_choice("panel", panel, PANELS)
        return PANELS[panel]
    for name in panel.metrics:
        require_choice("metric", name, METRICS)
    return panel
