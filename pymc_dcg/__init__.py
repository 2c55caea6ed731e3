"""Bayesian causal discovery with feedback loops.

The public names are listed in ``__init__.pyi`` and load on first use, so that reading a saved
result or checking a hand-drawn graph does not import PyMC.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
