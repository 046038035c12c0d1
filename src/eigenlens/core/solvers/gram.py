"""The Gram route: one pass for MᴴM, its eigenpairs, bounds on their errors, and any repair."""

import numpy as np

from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import bounds, deflation, long_side, symmetric
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.costs import Job
from eigenlens.core.solvers.krylov import leading_of_matrix
from eigenlens.core.solvers.plan import matrix_schedule
from eigenlens.core.solvers.protocol import Gram, Operator
from eigenlens.core.solvers.refine import refine, with_neighbours
from eigenlens.core.solvers.ritz import checked
from eigenlens.core.solvers.symmetric import Eigenpairs
from eigenlens.core.solvers.truncation import Truncation

_SPARE = 4  # Values past the last wanted one, which show how much rounded cells can move it.


def _varying(gram: Gram) -> tuple[Gram, np.ndarray]:
    """Without its zero and negligible columns, whose values count as zero and need no bound."""
    used = gram.norms > symmetric.NEGLIGIBLE * gram.norms.max()
    if used.all():
        return gram, used
    grid = None if gram.grid is None else gram.grid[used]
    return gram._replace(
        matrix=gram.matrix[used].compress(used, 1), norms=gram.norms[used], grid=grid
    ), used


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


def _eigenpairs(gram: Gram, count: int, job: Job, tolerance: Tolerance) -> Eigenpairs:
    """At least the leading `count`, by the cheapest method that suits."""
    size = len(gram.matrix)
    if job.long >= size * size and symmetric.is_graded(gram.norms, min(count, size)):
        return symmetric.graded_eigenpairs(gram.matrix, gram.norms)
    count += _SPARE if gram.single or gram.grid is not None else 1
    _, schedule = matrix_schedule(job, size, count)
    found = schedule and leading_of_matrix(gram.matrix, count, tolerance, schedule)
    return found or symmetric.eigenpairs(gram.matrix, job.storage.compiled, count)


def _judged(
    gram: Gram, pairs: Eigenpairs, count: int, rows: int, tolerance: Tolerance
) -> tuple[Spectrum, np.ndarray]:
    """The pairs with their errors, and which of the first `count` may break the promise."""
    errors, residuals = bounds.gram_errors(gram, pairs, rows, tolerance)
    failing = ~tolerance.kept(pairs.values, errors, residuals, pairs.values[0])
    failing[count:] = False
    return Spectrum(pairs.values, pairs.vectors, errors, _name(gram)), failing


def _name(gram: Gram) -> str:
    return "gram32" if gram.single else "gram" if gram.grid is None else "gram16"


def solve(
    operator: Operator, truncation: Truncation, tolerance: Tolerance, cross: Cross, job: Job
) -> Spectrum | None:
    gram, used = _varying(operator.gram(cross))
    name, size, rows, compiled = _name(gram), len(gram.norms), operator.long, job.storage.compiled
    if not size:
        nothing = Spectrum(np.zeros(0), np.zeros((0, 0), operator.dtype), np.zeros(0), name)
        return _embedded(nothing, used, truncation.most)
    if not gram.rounding < 1e-4:  # float32 has overflowed or underflowed.
        return None
    # Rounded cells never reach float64's promise unrepaired, and the repair needs every pair.
    complete = gram.grid is not None and not tolerance.single
    pairs = _eigenpairs(gram, size if complete else truncation.most, job, tolerance)
    count = truncation.most
    if truncation.share is not None:  # Repair may tip the share over to one more.
        count = min(truncation.needed(pairs.values, operator.total) + 1, count)
    spectrum, failing = _judged(gram, pairs, count, rows, tolerance)
    if failing.any() and name == "gram" and pairs.values[:count][-1] > 1e-5 * pairs.values[0]:
        # At such a range of values, the eigensolver's bound is the likely cause.
        pairs = symmetric.with_residuals(gram.matrix, pairs, int(failing.argmax()), compiled)
        spectrum, failing = _judged(gram, pairs, count, rows, tolerance)
    rank = int(failing.argmax())
    if rank and deflation.leaves_rounding(pairs.values[0] ** 2, pairs.values[rank] ** 2, tolerance):
        if name != "gram":
            return None
        vectors = _embedded(spectrum.take(slice(rank)), used, rank).vectors
        if found := deflation.completed(operator, vectors, count, tolerance, name):
            return found
    if failing.any() and gram.single and 4 * count > size:
        return None  # A Gram matrix in float64 costs less than a check.
    if failing.any() and count < len(pairs.values) < size:
        # Bounds are cautious, and measuring costs less than finding all the other pairs.
        beyond = (spectrum.values[count] + spectrum.errors[count]) ** 2
        leading = spectrum.take(slice(count))._replace(
            errors=np.zeros(count), solver=f"{name}, checked"
        )
        hopeless = spectrum.errors[count - 1] > 0.01 * spectrum.values[count - 1]
        if not hopeless and (
            measured := checked(operator, _embedded(leading, used, count), beyond, tolerance)
        ):
            return measured
    if failing.any() and len(pairs.values) < size:
        pairs = symmetric.eigenpairs(gram.matrix, compiled)
        spectrum, failing = _judged(gram, pairs, count, rows, tolerance)
    if not failing.any():
        return _embedded(spectrum.take(slice(count)), used, count)
    # Measuring handles every pair, so a few that fail are repaired sooner on their own.
    worth_measuring = used.all() and name == "gram" and 20 * failing.sum() > size
    if worth_measuring and (found := long_side.measured(operator, spectrum, count, tolerance)):
        return found
    noise, zeros = bounds.gram_noise(gram, pairs, rows), (0, len(used) - size)
    chosen = np.pad(with_neighbours(failing, pairs.values, noise), zeros)
    if name != "gram" and 3 * chosen.sum() > size:
        return None  # A Gram matrix in float64 costs less than this repair.
    spectrum = _embedded(spectrum, used, len(used))
    return refine(operator, spectrum, chosen, np.pad(noise, zeros), count, tolerance)
