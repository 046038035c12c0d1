"""The Gram route: one pass for MᴴM, its eigenpairs, bounds on their errors, and any repair."""

import numpy as np

from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import bounds, long_side, small
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.krylov import leading_of_matrix
from eigenlens.core.solvers.operator import Gram, Operator
from eigenlens.core.solvers.plan import finds_leading_sooner
from eigenlens.core.solvers.refine import refine, with_neighbours
from eigenlens.core.solvers.ritz import checked
from eigenlens.core.solvers.small import Eigenpairs
from eigenlens.core.solvers.truncation import Truncation

_SPARE = 4  # Values past the last wanted one, which show how much rounded cells can move it.


def _varying(gram: Gram) -> tuple[Gram, np.ndarray]:
    """Without its zero columns, whose values are exactly zero and need no bound."""
    used = gram.norms > 0
    if used.all():
        return gram, used
    grid = None if gram.grid is None else gram.grid[used]
    return Gram(gram.matrix[np.ix_(used, used)], gram.norms[used], gram.rounding, grid), used


def _embedded(spectrum: Spectrum, used: np.ndarray, count: int) -> Spectrum:
    """In all the columns again, and filled up to `count` with the zero ones."""
    if used.all():
        return spectrum
    found = len(spectrum.values)
    zeros = np.flatnonzero(~used)[: max(count - found, 0)]
    vectors = np.zeros((len(used), found + len(zeros)), spectrum.vectors.dtype)
    vectors[used, :found] = spectrum.vectors
    vectors[zeros, found + np.arange(len(zeros))] = 1
    values, errors = (np.pad(part, (0, len(zeros))) for part in (spectrum.values, spectrum.errors))
    return Spectrum(values, vectors, errors, spectrum.solver)


def _eigenpairs(gram: Gram, count: int, rows: int, tolerance: Tolerance) -> Eigenpairs:
    """At least the leading `count`, by the cheapest method that suits."""
    size = len(gram.matrix)
    if rows >= size * size and small.is_graded(gram.norms, min(count, size)):
        return small.graded_eigenpairs(gram.matrix, gram.norms)
    count += 1 if gram.grid is None else _SPARE
    found = leading_of_matrix(gram.matrix, count, tolerance)
    if found is None and finds_leading_sooner(size, count, tolerance.single):
        if tolerance.single:
            found = small.leading_in_single(gram.matrix, count)
            # Below this, float32's noise could hide a larger value from the search.
            if found.values[-1] > 0.02 * found.values[0]:
                return found
        return small.leading_eigenpairs(gram.matrix, count)
    return found or small.eigenpairs(gram.matrix)


def _judged(
    gram: Gram, pairs: Eigenpairs, count: int, rows: int, tolerance: Tolerance
) -> tuple[Spectrum, np.ndarray]:
    """The pairs with their errors, and which of the first `count` may break the promise."""
    errors, residuals = bounds.gram_errors(gram, pairs, rows, tolerance)
    doubtful = ~tolerance.kept(pairs.values, errors, residuals, pairs.values[0])
    doubtful[count:] = False
    return Spectrum(pairs.values, pairs.vectors, errors, _name(gram)), doubtful


def _name(gram: Gram) -> str:
    return "gram" if gram.grid is None else "gram16"


def solve(
    operator: Operator, truncation: Truncation, tolerance: Tolerance, cross: Cross, compiled: bool
) -> Spectrum | None:
    gram, used = _varying(operator.gram(cross, compiled))
    name, size, rows = _name(gram), len(gram.norms), operator.long
    if not size:
        nothing = Spectrum(np.zeros(0), np.zeros((0, 0), operator.dtype), np.zeros(0), name)
        return _embedded(nothing, used, truncation.most)
    # Rounded cells never reach float64's promise unrepaired, and the repair needs every pair.
    complete = gram.grid is not None and not tolerance.single
    pairs = _eigenpairs(gram, size if complete else truncation.most, rows, tolerance)
    count = truncation.most
    if truncation.share is not None:  # Repair may tip the share over to one more.
        count = min(truncation.needed(pairs.values, operator.columns.total) + 1, count)
    spectrum, doubtful = _judged(gram, pairs, count, rows, tolerance)
    if doubtful.any() and len(pairs.values) < size:
        # Bounds are cautious, and measuring costs less than finding all the other pairs.
        beyond = (spectrum.values[count] + spectrum.errors[count]) ** 2
        leading = spectrum.take(slice(count))._replace(solver=f"{name}, checked")
        if measured := checked(operator, _embedded(leading, used, count), beyond, tolerance):
            return measured
        pairs = small.eigenpairs(gram.matrix)
        spectrum, doubtful = _judged(gram, pairs, count, rows, tolerance)
    if not doubtful.any():
        return _embedded(spectrum.take(slice(count)), used, count)
    # Measuring handles every pair, so a few doubtful ones are repaired sooner on their own.
    worth_measuring = used.all() and gram.grid is None and 20 * doubtful.sum() > size
    if worth_measuring and (found := long_side.measured(operator, spectrum, count, tolerance)):
        return found
    noise, zeros = bounds.gram_noise(gram, pairs, rows), (0, len(used) - size)
    chosen = np.pad(with_neighbours(doubtful, pairs.values, noise), zeros)
    if gram.grid is not None and 3 * chosen.sum() > size:
        return None  # A Gram matrix in float64 costs less than this repair.
    spectrum = _embedded(spectrum, used, len(used))
    return refine(operator, spectrum, chosen, np.pad(noise, zeros), count, tolerance)
