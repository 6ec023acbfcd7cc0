"""From raw scores to ranks, and how far those ranks can be trusted."""

from scibflow.ranking.board import Scheme
from scibflow.ranking.robustness import robustness
from scibflow.ranking.sweeps import rank_sweep, with_totals
from scibflow.ranking.tables import rank, rank_across, scale

__all__ = ["Scheme", "rank", "rank_across", "rank_sweep", "robustness", "scale", "with_totals"]
