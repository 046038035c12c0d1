"""Routes without an SVD. Each says where its answer is clearly safe, and is ignored elsewhere."""

import functools

import numpy as np

from eigenlens.decomposition.stacks import adjoint
from eigenlens.maps.rule import Rule
from eigenlens.maps.sizes import column_squares, spread, units

_HARMLESS_ORDER = 8  # Up to here, pivots cannot grow by more than 128.
# The mean square of 16 normal draws is under a 25th of its expectation with a chance of 2e-9.
_PROBES, _PROBE_MARGIN = 16, 5
# On the condition number of a Gram matrix: to use its inverse as it is, and with refinement.
_PLAIN_CONDITION, _REFINED_CONDITION = 2e3, 1e8


@functools.lru_cache(8)
def _probes(order: int) -> np.ndarray:
    return np.random.default_rng(0x5EED_E16E).standard_normal((order, _PROBES)) / _PROBES**0.5


def by_lu(cells: np.ndarray, sides: np.ndarray | None = None) -> np.ndarray:
    """A⁻¹·B or A⁻¹, and NaN for a matrix with a zero pivot, for which NumPy refuses the stack."""
    try:
        return np.linalg.inv(cells) if sides is None else np.linalg.solve(cells, sides)
    except np.linalg.LinAlgError:
        result = np.full_like(cells if sides is None else sides, np.nan)
        if len(cells) > 1:
            kept = np.abs(np.linalg.slogdet(cells).sign) > 0
            if not kept.all():
                result[kept] = by_lu(cells[kept], None if sides is None else sides[kept])
        return result


def _weights(cells: np.ndarray, rule: Rule) -> np.ndarray:
    """Squared units of the columns, in which the matrix's squared norm is its order."""
    squares = column_squares(cells)
    if rule.scaled:
        return squares
    return np.broadcast_to(squares.mean(axis=1, keepdims=True), squares.shape)


def _condition(weights: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """In the Frobenius norm, which is never below the ratio of the extreme singular values."""
    return np.sqrt(weights.shape[1] * np.einsum("ki,ki->k", weights, column_squares(inverse.mT)))


def _is_stable(weights: np.ndarray, x: np.ndarray, residuals: np.ndarray, rule: Rule) -> np.ndarray:
    """Whether x solves a system within rounding of the one given, as it does unless pivots grew."""
    sizes = weights.shape[1] * column_squares(x * np.sqrt(weights)[:, :, None])
    return (column_squares(residuals) / rule.promise.floor**2 <= sizes / 16).all(axis=1)


def invert(cells: np.ndarray, rule: Rule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inverses of square matrices, where they are safe, and where elimination was stable."""
    weights, inverse, order = _weights(cells, rule), by_lu(cells), cells.shape[1]
    condition = _condition(weights, inverse)
    stable = np.isfinite(condition)
    if order > _HARMLESS_ORDER:
        probe = _probes(order)[:, :1]
        x = inverse @ probe
        stable &= _is_stable(weights, x, cells @ x - probe, rule)
    return inverse, stable & rule.clearly_full(condition), stable


def _solve_square(cells: np.ndarray, sides: np.ndarray, rule: Rule) -> tuple[np.ndarray, ...]:
    """Further right-hand sides measure the inverse: exactly if it is small, or else at random."""
    count, order, wanted = sides.shape
    probes, margin = (np.eye(order), 1) if order <= _PROBES else (_probes(order), _PROBE_MARGIN)
    joined = np.empty((count, order, wanted + probes.shape[1]), np.result_type(cells, sides))
    joined[:, :, :wanted], joined[:, :, wanted:] = sides, probes
    weights, solved = _weights(cells, rule), by_lu(cells, joined)
    safe = rule.clearly_full(margin * _condition(weights, solved[:, :, wanted:]))
    if order > _HARMLESS_ORDER:
        x = solved[:, :, : wanted + 1]
        safe &= _is_stable(weights, x, cells @ x - joined[:, :, : wanted + 1], rule)
    return solved[:, :, :wanted], safe


def _gram_inverse(cells: np.ndarray, rule: Rule, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the Gram matrix of the shorter side, and where its condition is within `limit`."""
    wide = cells.shape[1] < cells.shape[2]
    gram = cells @ adjoint(cells) if wide else adjoint(cells) @ cells
    lengths = np.sqrt(gram.diagonal(0, 1, 2).real)
    outer = lengths[:, :, None] * lengths[:, None]
    gram /= outer
    inverse = by_lu(gram)
    condition = np.abs(gram).sum(axis=1).max(axis=1) * np.abs(inverse).sum(axis=1).max(axis=1)
    # Units that the rule does not take out, or that it puts in, can worsen the condition.
    bound = np.sqrt(condition) * (spread(lengths) if wide or not rule.scaled else 1)
    if wide and rule.scaled:
        bound *= spread(units(cells))
    safe = (condition < limit) & rule.clearly_full(bound)
    return inverse / outer, safe & (lengths.min(axis=1) > 1e-100) & (lengths.max(axis=1) < 1e100)


def has_full_rank(cells: np.ndarray, rule: Rule) -> tuple[np.ndarray]:
    if cells.shape[1] == cells.shape[2]:
        return (_solve_square(cells, cells[:, :, :0], rule)[1],)
    return (_gram_inverse(cells, rule, _REFINED_CONDITION)[1],)


def pseudoinvert(cells: np.ndarray, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    if cells.shape[1] == cells.shape[2]:
        return invert(cells, rule)[:2]
    inverse, safe = _gram_inverse(cells, rule, _PLAIN_CONDITION)
    if not safe.any():
        return np.empty_like(cells.mT), safe
    wide = cells.shape[1] < cells.shape[2]
    return adjoint(cells) @ inverse if wide else inverse @ adjoint(cells), safe


def solve(cells: np.ndarray, sides: np.ndarray, rule: Rule) -> tuple[np.ndarray, ...]:
    """The shortest least-squares solutions, and where they are safe."""
    if cells.shape[1] == cells.shape[2]:
        return _solve_square(cells, sides, rule)
    inverse, safe = _gram_inverse(cells, rule, _REFINED_CONDITION)
    wide, back = cells.shape[1] < cells.shape[2], adjoint(cells)

    def step(residuals: np.ndarray) -> np.ndarray:
        return back @ (inverse @ residuals) if wide else inverse @ (back @ residuals)

    x = step(sides)
    for _ in range(2):  # Each step gains eight digits or more.
        x += step(sides - cells @ x)
    return x, safe & np.isfinite(x).all(axis=(1, 2))
