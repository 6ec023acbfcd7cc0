"""Benchmark single-cell integration methods; run Coralysis and STACAS."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from scibflow.errors import InputError

if TYPE_CHECKING:
    from scibflow import datasets, metrics, pl, pp, ranking, tl

__all__ = ["InputError", "datasets", "metrics", "pl", "pp", "ranking", "tl"]


def __getattr__(name: str) -> ModuleType:
    # Every job is a new process, so each pays only for the parts that it uses.
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
