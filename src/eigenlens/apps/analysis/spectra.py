"""Where the columns of a spectrum lie."""

from eigenlens.apps.analysis.study import Study
from eigenlens.statistics.spectra import Axis


def spectral_axis(study: Study) -> Axis | None:
    return study.spectral_axis
