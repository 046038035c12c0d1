"""What a monitor and its checks both know of the normal rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eigenlens.apps.monitoring.limits import ControlLimits
from eigenlens.apps.monitoring.scoring import Scorer
from eigenlens.model.result import PCAModel


class Reference(NamedTuple):
    """The normal rows: their model, their file's name if any, and the files that must be kept."""

    model: PCAModel
    title: str | None
    paths: tuple[Path, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A model of normal rows, and the limits that were set from them."""

    _scorer: Scorer
    _reference: Reference

    @property
    def model(self) -> PCAModel:
        """The PCA of the normal rows."""
        return self._reference.model

    @property
    def k(self) -> int:
        """The number of components."""
        return len(self.model.singular_values)

    @property
    def limits(self) -> ControlLimits:
        """The limits, with the tails that they were set from."""
        return self._scorer.limits

    @property
    def alpha(self) -> float:
        """The share of normal rows that are flagged."""
        return self.limits.alpha

    @property
    def t2_limit(self) -> float:
        """The limit of Hotelling's T²."""
        return self.limits.alone[0].value

    @property
    def q_limit(self) -> float:
        """The limit of the squared residual."""
        return self.limits.alone[1].value

    @property
    def n_normal(self) -> int:
        """How many normal rows the monitor was fitted to."""
        return self.limits.n

    @property
    def reference(self) -> str | None:
        """The name of the file of normal rows, if they came from one."""
        return self._reference.title
