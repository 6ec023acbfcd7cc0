"""A benchmark's results: their tables, the ranking, the verdict and the figures."""

from scibflow.results import ranking
from scibflow.results.folder import Results

__all__ = ["Results", "ranking"]
