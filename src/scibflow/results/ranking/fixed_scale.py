"""The default scale, on which a score depends on no other method.

Each metric becomes 0.5 + (value - typical) / (2 x span). The span is how far apart the best and the
worst method usually are on that metric, so that every metric has about the same say.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Reference(NamedTuple):
    """A metric's `typical` value for a real method, and its `span` over one study's methods."""

    typical: Any
    span: Any


REFERENCES = {
    "pcr_batch": Reference(typical=0.8, span=1.0),
    "asw_batch": Reference(typical=0.9, span=0.1),
    "graph_ilisi": Reference(typical=0.6, span=0.3),
    "graph_connectivity": Reference(typical=1.0, span=0.1),
    "kbet": Reference(typical=0.7, span=0.6),
    "cilisi": Reference(typical=0.6, span=0.35),
    "cilisi_means": Reference(typical=0.6, span=0.35),
    "norm_ilisi": Reference(typical=0.6, span=0.3),
    "bras": Reference(typical=0.9, span=0.25),
    "nmi": Reference(typical=0.75, span=0.15),
    "ari": Reference(typical=0.65, span=0.25),
    "balanced_ari": Reference(typical=0.65, span=0.25),
    "asw_label": Reference(typical=0.6, span=0.1),
    "isolated_f1": Reference(typical=0.75, span=0.15),
    "isolated_asw": Reference(typical=0.6, span=0.15),
    "graph_clisi": Reference(typical=1.0, span=0.1),
    "norm_clisi": Reference(typical=1.0, span=0.1),
    "cell_cycle": Reference(typical=0.65, span=0.5),
    "hvg_overlap": Reference(typical=0.75, span=0.5),
    "trajectory": Reference(typical=0.8, span=0.5),
    "scgraph": Reference(typical=0.95, span=0.35),
    "label_purity": Reference(typical=0.8, span=0.15),
    "label_transfer": Reference(typical=0.9, span=0.15),
    "condition_kept": Reference(typical=0.5, span=1.0),
}


def references_of(metrics: Iterable[str]) -> Reference:
    """Return arrays with an entry for each metric, which is NaN for one that we do not know."""
    rows = [REFERENCES.get(name, (np.nan, np.nan)) for name in metrics]
    return Reference(*np.reshape(rows, (-1, 2)).T)
