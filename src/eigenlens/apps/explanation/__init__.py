"""What a matrix does, in words, numbers and pictures."""

from eigenlens.apps.explanation.result import Explanation
from eigenlens.apps.explanation.working import explain

__all__ = ["Explanation", "explain"]
