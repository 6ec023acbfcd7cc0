"""Scores of an integration. Higher is always better."""

from scibflow.catalog import METRICS, PANELS, Panel
from scibflow.metrics.scoring import score

__all__ = ["METRICS", "PANELS", "Panel", "score"]
