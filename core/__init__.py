"""Homolog's Python API. Lengths are in millimetres, and positions in world RAS unless a docstring says otherwise."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that the command's help needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
