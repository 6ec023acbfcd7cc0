"""Example inputs: simulated counts, and marker genes."""

from scibflow.datasets._markers import CD8_T_MARKERS
from scibflow.datasets._scenes import scib_scene
from scibflow.datasets._simulate import simulate

__all__ = ["CD8_T_MARKERS", "scib_scene", "simulate"]
