"""STACAS: integration by weighted anchors, which cell-type labels can guide."""
