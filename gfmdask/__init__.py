"""Spectrograms, Gaussian function mixtures and segments for a whole audio corpus."""

import lazy_loader

__version__ = "0.2.0"

# Each name in __init__.pyi is imported when it is first used, so that commands start fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
