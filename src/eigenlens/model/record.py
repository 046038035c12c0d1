"""The data of a fitted model, which its file holds."""

from dataclasses import dataclass
from pathlib import Path

from eigenlens.decomposition.principal import PrincipalComponents, Recommendation
from eigenlens.statistics.diagnostics.outliers import Limits
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.tables.fields import Field


@dataclass(frozen=True, eq=False, repr=False)
class ModelRecord(PrincipalComponents):
    """The fields of `PCAModel`, which describes them."""

    preprocess: tuple[str, ...] = ()
    recommendation: Recommendation | None = None
    gaps: Gaps | None = None
    limits: Limits | None = None
    field: Field | None = None
    n_imputed_when_read: int = 0
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def n_missing(self) -> int:
        """How many cells were missing, those of empty rows and columns too."""
        return self.n_imputed_when_read + (int(self.gaps.by_column.sum()) if self.gaps else 0)
