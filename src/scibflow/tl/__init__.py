"""Integration methods."""

from scibflow.tl._coralysis import coralysis
from scibflow.tl._stacas import stacas

__all__ = ["coralysis", "stacas"]
