"""Figures of scores and rankings. Each function returns a matplotlib Figure."""

from scibflow.pl._scatter import batch_vs_bio
from scibflow.pl._style import save
from scibflow.pl._summary import across_datasets, summary

__all__ = ["across_datasets", "batch_vs_bio", "save", "summary"]
