"""Low-rank compression of matrices, tables and images."""

from eigenlens.compression.fitting import compress
from eigenlens.compression.result import Compressed

__all__ = ["Compressed", "compress"]
