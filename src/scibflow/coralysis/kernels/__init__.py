"""Coralysis (Sousa et al.): divisive clustering by a classifier that learns its own calls."""
