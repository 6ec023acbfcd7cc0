"""STACAS (Andreatta et al. 2024): weighted anchors, then corrections along a guide tree."""
