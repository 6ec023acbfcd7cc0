from ._coralysis import coralysis
from ._coralysis_reference import CoralysisReference
from ._coralysis_states import (
    bin_correlations,
    coralysis_embedding,
    coralysis_probability,
    probability_bins,
)
from ._labels import label_by_markers, transfer_labels
from ._stacas import stacas
from ._stacas_add import stacas_add

__all__ = [
    "CoralysisReference",
    "bin_correlations",
    "coralysis",
    "coralysis_embedding",
    "coralysis_probability",
    "label_by_markers",
    "probability_bins",
    "stacas",
    "stacas_add",
    "transfer_labels",
]
