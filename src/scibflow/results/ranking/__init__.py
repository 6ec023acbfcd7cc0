"""From raw scores to ranks, and how far those ranks can be trusted."""

from scibflow.results.ranking.across import rank_across
from scibflow.results.ranking.robustness import robustness
from scibflow.results.ranking.scheme import Scheme
from scibflow.results.ranking.sweeps import rank_sweep, with_totals
from scibflow.results.ranking.tables import rank, scale

__all__ = ["Scheme", "rank", "rank_across", "rank_sweep", "robustness", "scale", "with_totals"]
