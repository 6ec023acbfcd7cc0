"""Tables and trees read from what Coralysis and STACAS stored in an AnnData."""

from scibflow.coralysis.inspection import (
    coralysis_coefficients,
    coralysis_markers,
    coralysis_probabilities,
)
from scibflow.stacas.guide_tree import stacas_tree

__all__ = ["coralysis_coefficients", "coralysis_markers", "coralysis_probabilities", "stacas_tree"]
