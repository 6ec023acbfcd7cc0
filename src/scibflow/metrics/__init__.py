"""Scores of an integration: scIB's 14 metrics and CiLISI. Higher is always better."""

from scibflow.catalog import METRICS
from scibflow.metrics.scoring import score

__all__ = ["METRICS", "score"]
