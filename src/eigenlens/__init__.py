"""Fast PCA and SVD that are right by default."""

import lazy_loader

__version__ = "0.2.0"

# Each name of __init__.pyi is loaded on first use, so that no job waits for another's imports and
# the command can catch Ctrl-C from its start.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# The estimators need scikit-learn, so `import *` and `help` leave them out.
__all__ = sorted({*_names} - {"PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD"})
__dir__ = __all__.copy
