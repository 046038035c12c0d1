"""Adapters to other libraries' interfaces."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["pp"])
