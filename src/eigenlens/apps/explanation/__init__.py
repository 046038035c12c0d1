"""What a matrix does, in words, numbers and pictures."""

from eigenlens.apps.explanation.explaining import explain
from eigenlens.apps.explanation.explanation import Explanation

__all__ = ["Explanation", "explain"]
