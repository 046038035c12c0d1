"""An explanation as headed paragraphs. They stay short, however large the matrix."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenlens.apps.explanation import phrases
from eigenlens.apps.explanation.facts import MapFacts, WhitenedSample
from eigenlens.apps.explanation.phrases import number
from eigenlens.wording import counted, percent, shortened

Section = Iterator[str]  # A heading, then paragraphs.
_WIDTH = 80
_MOST_EIGENVALUES = 6


def _determinant(ex: MapFacts) -> Section:
    order, value, log = len(ex.matrix), ex.determinant, ex.log_determinant
    if log is None:
        return
    sizes = {1: "Lengths", 2: "Areas"}.get(order, "Volumes")
    factor = f"about 1e{log / math.log(10):+.0f}" if value is None else number(abs(value))
    if value is None:
        yield f"Determinant: {factor} in magnitude, outside float64's range"
    else:
        yield f"Determinant: {value if isinstance(value, int) else number(value)}"
    if not ex.invertible:
        yield f"{sizes} collapse to nothing, and no orientation is left."
    elif ex.orientation is None:
        yield f"Volumes in {2 * order:,} real dimensions are multiplied by the square of {factor}."
    else:
        scaling = "stay the same" if factor == "1" else f"are multiplied by {factor}"
        hand = (
            "nothing is mirrored" if ex.orientation == "preserved" else "shapes come out mirrored"
        )
        yield f"{sizes} {scaling}. Orientation is {ex.orientation}: {hand}."


def _rank(ex: MapFacts) -> Section:
    rows, columns = ex.matrix.shape
    yield f"Rank {ex.rank:,}: {'invertible' if ex.invertible else 'not invertible'}"
    if ex.invertible:
        yield "Nothing collapses, so the map can be undone."
        if ex.inverse is not None and rows <= 4:
            # Beside a huge entry, a small one may be real.
            inverse = phrases.cleaned(ex.inverse) if ex.condition < 1e6 else ex.inverse
            yield from ["Its inverse is", *phrases.matrix_lines(inverse)]
    elif ex.rank == columns:
        yield f"Nothing collapses, but it reaches only {ex.rank:,} of {rows:,} dimensions."
    else:
        lost = columns - ex.rank
        what = phrases.space(lost) if ex.null_space is None else phrases.span(ex.null_space)
        yield f"It sends {what} to zero, so an output cannot tell which input it came from."


def _condition(ex: MapFacts) -> Section:
    condition = ex.condition
    yield f"Condition number: {number(condition) if condition < math.inf else 'infinite'}"
    if not ex.singular_values[-1]:
        yield "The smallest stretch is zero."
    elif number(condition) == "1":
        yield "The stretches are all equal, which is as well conditioned as a map can be."
    else:
        digits = min(math.log10(condition), 16)
        cost = f"can cost {digits:.0f} of float64's 16 digits" if digits > 2 else "is safe"
        yield f"That is the largest stretch over the smallest. Solving with it {cost}."


def _effect(value: Any) -> str:
    if isinstance(value, complex):
        angle = math.degrees(cmath.phase(value))
        return f"is scaled by {number(abs(value))} and its phase moves by {number(angle)}°"
    special = {"1": "stays as it is", "0": "collapses to the origin", "-1": "is reversed"}
    change = f"{'stretched' if abs(value) > 1 else 'shrunk'} by {number(abs(value))}"
    return special.get(number(value), f"is {'reversed and ' * (value < 0)}{change}")


def _eigenpairs(ex: MapFacts) -> Section:
    if (pairs := ex.eigenpairs) is None:
        return
    values, order, is_real = pairs.values.copy(), len(ex.matrix), np.isrealobj(ex.matrix)
    values[np.argsort(abs(values))[: order - ex.rank]] = 0
    yield f"Eigenvalues: {phrases.numbers(values)}"
    at = 0
    while at < order <= _MOST_EIGENVALUES:
        value, copies, found = values[at].item(), pairs.multiplicities[at], pairs.directions[at]
        if pairs.hermitian:  # Beside a far larger one, different values count as copies.
            copies = found = sum(number(each) == number(value) for each in values[at:][:copies])
        basis = pairs.vectors[:, at : at + found]
        times = {1: "", 2: " (twice)"}.get(copies, f" ({copies} times)")
        at += copies
        if not value.imag:
            value, basis = value.real, basis.real if is_real else basis
        if not (is_real and value.imag):
            yield f"{number(value)}{times}: {phrases.span(basis)} {_effect(value)}."
        elif value.imag > 0:
            plane = phrases.span(np.column_stack([basis[:, 0].real, basis[:, 0].imag]))
            # The turn is along circles only if the eigenvector's two parts are equal and square.
            path = "circles" if abs(basis[:, 0] @ basis[:, 0]) < 1e-6 else "ellipses"
            size = number(abs(value))
            yield (
                f"{number(value)} and its conjugate{times}: {plane} turns by "
                f"{phrases.degrees(math.degrees(cmath.phase(value)))} along {path}"
                + ("" if size == "1" else f" and is scaled by {size}")
                + ", so no line in it is kept."
            )
    if pairs.independent < order:
        yield (
            f"It is defective: with only {counted(pairs.independent, 'independent eigenvector')} "
            f"for {order:,} dimensions, it cannot be diagonalised."
        )
    elif pairs.defective:
        yield "It is nearly defective: its eigenvectors are too close to parallel to be a basis."
    elif order > 1:
        kind = "complex eigenvectors" if np.iscomplexobj(pairs.vectors) else "eigenvectors"
        if pairs.condition < 1 + 1e-12:
            yield f"It has an orthonormal basis of {kind}: it is a normal matrix."
        else:
            yield f"Its {kind} make a basis, but not a perpendicular one."


def _steps(ex: MapFacts) -> Section:
    yield "Rotate, stretch, rotate (the singular value decomposition)"
    yield from (f"{index}. {step.text}." for index, step in enumerate(ex.steps, 1))


def _sample_sections(ex: MapFacts, sample: WhitenedSample) -> list[list[str]]:
    model, (stretch, turn) = sample.model, ex.steps
    names = " and ".join(map(shortened, model.columns or ("x", "y")))
    spreads, mean = stretch.matrix.diagonal(), phrases.vector(model.mean)
    axes = [
        f"PC{i + 1} runs along {phrases.vector(turn.matrix[:, i])}, with standard deviation "
        f"{number(spreads[i])} and {percent(model.variance_ratios[i])} of the variance."
        for i in range(2)
    ]
    back = (
        "Subtract the mean and rotate back, which gives the scores. Dividing each by its standard "
        "deviation then whitens them"
    )
    return [
        [f"Data: {counted(model.n_rows, 'row')} of {names}, centred and not scaled", *axes],
        [
            "From white data to the sample",
            "White data is a round cloud: uncorrelated, with variance 1 in every direction.",
            f"1. {stretch.text}.",
            f"2. {turn.text}.",
            f"3. Move to the mean, {mean}.",
        ],
        ["And back, which is PCA", back + ("." if spreads.all() else ", except where that is 0.")],
    ]


def lines(ex: MapFacts) -> list[str]:
    if ex.sample is not None:
        sections = _sample_sections(ex, ex.sample)
    else:
        title = "A {:,} x {:,} matrix".format(*ex.matrix.shape)
        parts = (_determinant, _rank, _condition, _eigenpairs, _steps)
        sections = [[title, *phrases.matrix_lines(ex.matrix), ex.description]]
        sections += filter(None, (list(part(ex)) for part in parts))
    result = []
    for heading, *paragraphs in sections:
        result += ["", heading]
        for text in paragraphs:
            wrapped = [text] if text[0] == "[" else phrases.wrapped(text, _WIDTH - 2)
            result += [f"  {each}" for each in wrapped]
    return result[1:]
