"""Scores of an integration. Higher is always better."""

import lazy_loader

# Planning reads the catalogue, and must not pay for the kernels. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
