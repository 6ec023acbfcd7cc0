from . import datasets, get, metrics, pl, pp, ranking, tl
from .errors import InputError
from .results import Results

__all__ = ["InputError", "Results", "datasets", "get", "metrics", "pl", "pp", "ranking", "tl"]
