"""The paragraph that a paper's methods section needs."""

from importlib.metadata import version

from eigenlens.apps.analysis.missing_findings import filling
from eigenlens.apps.analysis.study import Study
from eigenlens.report.wording import counted, joined, percent, scaling
from eigenlens.statistics.rotation import PROMAX_POWER

_ROTATIONS = {
    "varimax": "varimax with Kaiser normalisation",
    "promax": f"promax (power {PROMAX_POWER}, from varimax with Kaiser normalisation)",
}


def methods(study: Study) -> str:
    model, data, accuracy = study.model, study.data, study.model.accuracy
    extra = [*data.numbers, *(column.name for column in data.categories)]
    sentences = [
        f"Principal component analysis was carried out with eigenlens {version('eigenlens')} on "
        f"{counted(model.n_present, 'observation')} of {counted(len(model.mean), 'variable')}.",
        f"Variables were centred and {scaling(model.scaled)}, so the components are the "
        f"eigenvectors of the {'correlation' if model.scaled else 'covariance'} matrix.",
        "Variances have the divisor n − 1."
        if not data.is_weighted
        else "Observations had relative weights w, and variances the divisor Σw − Σw²/Σw.",
        f"The analysis kept {counted(study.k, 'component')}, with "
        f"{percent(study.kept_share)} of the total variance; "
        f"the recommended number was {study.recommendation.k}.",
        "Loadings are unit eigenvectors, signed so that the largest entry of each is positive.",
    ]
    if filled := filling(model):
        sentences[1:1] = [
            *filled,
            "The filling is the expected value under a factor model, fitted to the observed cells "
            "by variational Bayes; all results are those of the completed table.",
        ]
    if model.limits is not None:
        sentences.insert(
            1,
            "Outliers were identified by projection pursuit and by their score and orthogonal "
            "distances, after ROBPCA (Hubert, Rousseeuw and Vanden Branden 2005), and all "
            f"estimates come from the other {model.limits.n_trusted:,} observations.",
        )
    if extra:
        sentences.append(f"The components were found without {joined(extra)}.")
    if study.rotation_method is not None:
        sentences.append(
            "The eigenvectors, each times its component's standard deviation, were rotated by "
            f"{_ROTATIONS[study.rotation_method]}."
        )
    sentences.append(
        f"The singular values have a relative error of at most {accuracy.error:.1e} "
        f"(solver: {accuracy.solver})."
    )
    return " ".join(sentences)
