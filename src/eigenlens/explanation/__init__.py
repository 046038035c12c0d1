"""What a matrix does, in words, numbers and pictures."""

from eigenlens.explanation.result import Explanation
from eigenlens.explanation.working import explain

__all__ = ["Explanation", "explain"]
