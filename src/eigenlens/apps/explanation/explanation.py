"""What `explain` returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eigenlens.apps.explanation import paragraphs
from eigenlens.apps.explanation.facts import MapFacts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(MapFacts):
    """What a matrix does to the column vectors that it multiplies. It prints as plain words.

    Attributes:
        matrix: A. For data, the map that takes white data to the centred sample.
        kind, description: Its name, such as "rotation" or "shear", and a sentence.
        determinant: None unless A is square and it fits in float64.
        log_determinant: The natural logarithm of its magnitude; None unless A is square.
        orientation: "preserved", "reversed" or "collapsed"; None where there is none to keep.
        singular_values: Those past the rank are exactly zero.
        null_space: Orthonormal columns that span what is sent to zero; None past 1,000 columns.
        inverse: None unless there is one and it has at most 1,000 rows.
        eigenpairs: As `eig` gives them; None unless A is square.
        steps: The SVD as motions, in the order in which they act.
        sample: Only for two-column data.
        notes: What was skipped or set aside in reading a file.
        paths: The files that were read.
    """

    def plot(self, *, steps: bool = True) -> Figure:
        """A matplotlib figure of each step, or of the outcome alone.

        A matrix that is complex or larger than 3 x 3 gets its singular values and eigenvalues.

        Args:
            steps: Whether to draw each step. Otherwise only before and after are shown.

        Returns:
            The figure, which `savefig` writes to a file.
        """
        from eigenlens.apps.explanation import scenes

        return scenes.plot(self, steps)

    def animate(self, path: str | os.PathLike[str]) -> None:
        """Write the steps as a looping GIF, for data or a real matrix of up to 3 x 3.

        Args:
            path: The `.gif` to write.

        Raises:
            InputError: The matrix is larger or complex, or `path` is the file that was read.
        """
        from eigenlens.apps.explanation import scenes

        scenes.animate(self, path)

    def __repr__(self) -> str:
        return "\n".join(paragraphs.lines(self))
