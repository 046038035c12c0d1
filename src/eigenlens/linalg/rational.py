"""Integer matrices in exact arithmetic, by FLINT, which is loaded only when it is needed."""

from typing import Any

import numpy as np

from eigenlens.linalg.norms import column_lengths

# Of a determinant: the rows, and the cells times the bits of the longest. Either takes seconds.
MOST_ORDER, _MOST_BITS = 1000, 20_000_000
_MOST_RANK_COLUMNS, _MOST_RANK_CELLS = 100, 100_000


def _integers(matrix: np.ndarray) -> Any:
    from flint import fmpz_mat

    rows = matrix.tolist()
    return fmpz_mat(rows if matrix.dtype.kind in "iu" else [list(map(int, row)) for row in rows])


def _rationals(matrix: np.ndarray) -> Any:
    from flint import fmpq, fmpq_mat

    return fmpq_mat([[fmpq(*cell.as_integer_ratio()) for cell in row] for row in matrix.tolist()])


def _rounded(matrix: Any) -> np.ndarray:
    shape = matrix.nrows(), matrix.ncols()
    try:
        return np.reshape([int(cell.p) / int(cell.q) for cell in matrix.entries()], shape)
    except OverflowError:
        return np.full(shape, np.inf)


def within_limit(matrices: np.ndarray) -> bool:
    """Whether the determinant of each takes no more than some seconds."""
    order = matrices.shape[-1]
    bits = max(int(matrices.max()), -int(matrices.min())).bit_length()
    return order <= MOST_ORDER and order * order * bits <= _MOST_BITS


def determinant(matrix: np.ndarray) -> int:
    return int(_integers(matrix).det())


def tiny_determinant(matrix: np.ndarray) -> tuple[int, int]:
    """Of real cells in up to three rows, as a numerator and a denominator."""
    ratios = [cell.as_integer_ratio() for cell in matrix.ravel().tolist()]
    common = max([below for _, below in ratios])  # They are powers of two.
    match [above * (common // below) for above, below in ratios]:
        case [a, b, c, d]:
            return a * d - b * c, common**2
        case [a, b, c, d, e, f, g, h, i]:
            return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g), common**3
    return ratios[0]


def can_settle(rows: int, columns: int) -> bool:
    return columns <= _MOST_RANK_COLUMNS and rows * columns <= _MOST_RANK_CELLS


def is_solvable(matrix: np.ndarray, sides: np.ndarray) -> bool:
    joined = np.hstack([matrix.astype(object), sides.astype(object)])
    return _integers(joined).rank() == _integers(matrix).rank()


class RationalMatrix:
    """Integers of a higher rank than float64 can see, with the methods of `TruncatedFactors`."""

    def __init__(self, index: int, matrix: np.ndarray) -> None:
        self.where, self._matrix = np.array([index]), _integers(matrix)
        self.rank: int = self._matrix.rank()

    def _pseudoinverse(self) -> Any:
        """With C and R bases of the columns and of the rows, it is Rᵀ·(Cᵀ·A·Rᵀ)⁻¹·Cᵀ."""
        from flint import fmpq_mat, fmpz_mat

        def row_basis(matrix: Any) -> Any:
            rows, echelon = matrix.tolist(), matrix.transpose().rref()[0].tolist()[: self.rank]
            pivots = (next(at for at, cell in enumerate(row) if cell) for row in echelon)
            return fmpz_mat([rows[pivot] for pivot in pivots])

        rows, columns = row_basis(self._matrix).transpose(), row_basis(self._matrix.transpose())
        return fmpq_mat(rows) * (columns * self._matrix * rows).solve(columns)

    def inverse(self) -> np.ndarray:
        return _rounded(self._pseudoinverse())[None]

    def null_space(self) -> np.ndarray:
        projector = _rounded(self._pseudoinverse() * self._matrix)
        return np.linalg.eigh(projector).eigenvectors[None, :, : len(projector) - self.rank]

    def solve(self, cells: np.ndarray, sides: np.ndarray, share: float) -> tuple[Any, Any]:
        wanted = sides.shape[2]
        parts = _rationals(np.hstack([sides[0].real, sides[0].imag]))
        solution = self._pseudoinverse() * parts
        x, rest = (
            both[None, :, :wanted] + 1j * both[None, :, wanted:]
            for both in map(_rounded, (solution, parts - self._matrix * solution))
        )
        solved = (column_lengths(rest) <= share * column_lengths(sides)).all()
        return x if sides.dtype.kind == "c" else x.real, solved
