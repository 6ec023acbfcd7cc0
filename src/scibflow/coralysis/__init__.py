"""Coralysis: integration by multi-level divisive clustering, and mapping onto its references."""
