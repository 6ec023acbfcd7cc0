from . import datasets, get, metrics, pl, pp, tl
from .core.errors import InputError
from .results import Results, ranking

__all__ = ["InputError", "Results", "datasets", "get", "metrics", "pl", "pp", "ranking", "tl"]
