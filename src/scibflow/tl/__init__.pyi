from ._coralysis import coralysis
from ._coralysis_reference import CoralysisReference
from ._coralysis_states import (
    bin_correlations,
    coralysis_embedding,
    coralysis_probability,
    probability_bins,
)
from ._stacas import stacas

__all__ = [
    "CoralysisReference",
    "bin_correlations",
    "coralysis",
    "coralysis_embedding",
    "coralysis_probability",
    "probability_bins",
    "stacas",
]
