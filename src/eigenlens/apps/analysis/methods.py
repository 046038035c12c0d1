"""The paragraph that a paper's methods section needs. Each sentence must be true as pasted."""

from collections.abc import Iterator

import numpy as np

from eigenlens.apps.analysis.missing_findings import imputation_method, missing_shares
from eigenlens.apps.analysis.outlier_findings import robust_method
from eigenlens.apps.analysis.phrases import SCALINGS, both_ends
from eigenlens.apps.analysis.study import Study
from eigenlens.statistics.associations import WINSORISED
from eigenlens.statistics.rotation import PROMAX_POWER
from eigenlens.wording import counted, joined, percent

_STEPS = {
    "log": "the natural logarithm",
    "log1p": "log(1 + x)",
    "clr": "the centred log-ratio of each observation (Aitchison 1986)",
    "hellinger": "the Hellinger transformation of each observation (Legendre and Gallagher 2001)",
    "snv": "the standard normal variate (SNV) of each observation (Barnes, Dhanoa and Lister 1989)",
    "derivative": "the first derivative along the variables (finite differences, unsmoothed)",
}
_SCALINGS = SCALINGS | {
    "pareto": "Pareto-scaled (divided by the square root of their standard deviation)",
    "binomial": "divided by the binomial standard deviation √(2p(1 − p)) of allele frequency p",
}
_ROTATIONS = {
    "varimax": "varimax with Kaiser normalisation",
    "promax": f"promax (power {PROMAX_POWER}, from varimax with Kaiser normalisation)",
}


def methods(study: Study) -> str:
    from importlib.metadata import version  # Slow to import.

    software = f"eigenlens {version('eigenlens')}"
    start = {"data": _of_rows, "distance": _of_distances}.get(study.matrix, _of_covariances)
    return " ".join([*start(study, software), *_components(study), *_inference(study)])


def _variables(study: Study) -> str:
    names = f" ({both_ends(study.variables)})" if study.model.columns else ""
    return counted(len(study.variables), "variable") + names


def _of_rows(study: Study, software: str) -> Iterator[str]:
    model, data = study.model, study.data
    yield (
        f"Principal component analysis was carried out with {software} on "
        f"{counted(model.n_present, 'observation')} of {_variables(study)}."
    )
    if steps := [_STEPS[step] for step in model.preprocess]:
        yield f"The data were first preprocessed with {', then with '.join(steps)}."
    yield from imputation_method(model)
    yield from robust_method(model, data.screening)
    matrix = "correlation" if model.scaling == "standard" else "covariance"
    yield (
        f"Variables were centred and {_SCALINGS[model.scaling]}, and the components are the "
        f"eigenvectors of the resulting {matrix} matrix."
    )
    if data.is_weighted:
        yield "Observations had relative weights w, and variances the divisor Σw − Σw²/Σw."
    else:
        yield "Variances have the divisor n − 1."


def _of_covariances(study: Study, software: str) -> Iterator[str]:
    rows = f" from {counted(study.settings.n, 'observation')}" if study.settings.n else ""
    plain = "none" if study.matrix == "covariance" else "standard"
    scaled = f", with the variables {_SCALINGS[study.model.scaling]}" * (
        study.model.scaling != plain
    )
    yield (
        f"Principal component analysis was carried out with {software} on the {study.matrix} "
        f"matrix of {_variables(study)}{rows}{scaled}."
    )
    if len(study.negative):
        yield "Its negative eigenvalues were first set to zero, and its diagonal restored."


def _of_distances(study: Study, software: str) -> Iterator[str]:
    yield (
        "Principal coordinates analysis (classical multidimensional scaling; Gower 1966) was "
        f"carried out with {software} on the distances between "
        f"{counted(study.model.n_rows, 'object')}."
    )
    if len(study.negative):
        yield (
            f"No correction was made for {counted(len(study.negative), 'negative eigenvalue')}, "
            "and the total variance is the sum of the positive ones."
        )


def _components(study: Study) -> Iterator[str]:
    advised = study.recommendation.k
    others = [f"{rule} {count}" for rule, count in study.rules.items() if count is not None]
    yield (
        f"The analysis kept {counted(study.k, 'component')}, with {percent(study.kept_share)} of "
        f"the total variance; the software recommended {advised}"
        + (f" (by rule: {', '.join(others)})." if others else ".")
    )
    if study.has_variables:
        yield "Loadings are unit eigenvectors, each signed so that its largest entry is positive."
    if study.rotation_method is not None:
        yield (
            "The eigenvectors, each times its component's standard deviation, were rotated by "
            f"{_ROTATIONS[study.rotation_method]}."
        )


def _inference(study: Study) -> Iterator[str]:
    if tested := study.associations:
        is_clipped = WINSORISED * int(np.count_nonzero(study.weights)) >= 1
        yield (
            f"The column{'s' * (len(tested) > 1)} {joined([each.name for each in tested], 12)} "
            "took no part in the fit, and "
            f"{'was' if len(tested) == 1 else 'were'} tested against the scores of the first "
            f"{counted(len(tested[0].shares), 'component')} by F tests"
            + f", with the scores winsorised at {WINSORISED:.0%}" * is_clipped
            + " and p-values adjusted by Holm's method."
        )
    if study.resamples:
        source = "bootstrap resamples of the observations"
        if not study.has_rows:
            source = "samples of a normal distribution with this matrix (a parametric bootstrap)"
        elif study.model.limits:
            source += " that the fit used, which were not screened again"
        yield (
            f"Any 95% intervals are normal-approximation intervals from {study.resamples:,} "
            f"{source}, with the components aligned in sign and order"
            + ", widened for the imputed values" * bool(missing_shares(study.model).any())
            + "."
        )
