"""Benchmark single-cell integration methods; run Coralysis and STACAS."""

import lazy_loader

# Every job is a new process, so each pays only for the parts that it uses: see __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
