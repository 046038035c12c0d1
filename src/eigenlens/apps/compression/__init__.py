"""Low-rank compression of matrices, tables and images."""

from eigenlens.apps.compression.fitting import compress
from eigenlens.apps.compression.result import Compressed

__all__ = ["Compressed", "compress"]
