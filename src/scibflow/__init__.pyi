from . import datasets, get, metrics, pl, pp, ranking, tl
from .errors import InputError

__all__ = ["InputError", "datasets", "get", "metrics", "pl", "pp", "ranking", "tl"]
