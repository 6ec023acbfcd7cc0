"""Every metric, once. Reading this table imports none of the code that computes them."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """The metric's function has its name, in the `metrics` module of its group."""

    title: str
    group: Literal["batch", "bio"]
    panels: tuple[str, ...]


METRICS = {
    "pcr_batch": Metric("PCR batch", "batch", ("scib",)),
    "asw_batch": Metric("Batch ASW", "batch", ("scib",)),
    "graph_ilisi": Metric("Graph iLISI", "batch", ("scib",)),
    "graph_connectivity": Metric("Graph connectivity", "batch", ("scib",)),
    "kbet": Metric("kBET", "batch", ("scib",)),
    "cilisi": Metric("CiLISI", "batch", ("cilisi",)),
    "cilisi_means": Metric("CiLISI, per label", "batch", ()),
    "nmi": Metric("NMI", "bio", ("scib",)),
    "ari": Metric("ARI", "bio", ("scib",)),
    "asw_label": Metric("Label ASW", "bio", ("scib", "cilisi")),
    "isolated_f1": Metric("Isolated label F1", "bio", ("scib",)),
    "isolated_asw": Metric("Isolated label ASW", "bio", ("scib",)),
    "graph_clisi": Metric("Graph cLISI", "bio", ("scib",)),
    "cell_cycle": Metric("Cell cycle", "bio", ("scib",)),
    "hvg_overlap": Metric("HVG overlap", "bio", ("scib",)),
    "trajectory": Metric("Trajectory", "bio", ("scib",)),
}

PANELS = {
    panel: [name for name, metric in METRICS.items() if panel in metric.panels]
    for panel in dict.fromkeys(panel for metric in METRICS.values() for panel in metric.panels)
}

OK, FAILED, NOT_APPLICABLE = "ok", "failed", "not applicable"
