"""Integer matrices in exact arithmetic, by FLINT, which is loaded only when it is needed."""

from typing import Any

import numpy as np

# On the order times the digits of the result, squared. It takes some seconds.
MOST_ORDER, _MOST_BITS = 1000, 20_000_000
_MOST_RANK_SIDE, _MOST_RANK_CELLS = 100, 100_000


def _integers(matrix: np.ndarray) -> Any:
    from flint import fmpz_mat

    rows = matrix.tolist()
    return fmpz_mat(rows if matrix.dtype.kind in "iu" else [list(map(int, row)) for row in rows])


def _rationals(matrix: np.ndarray) -> Any:
    from flint import fmpq, fmpq_mat

    return fmpq_mat([[fmpq(*cell.as_integer_ratio()) for cell in row] for row in matrix.tolist()])


def _rounded(matrix: Any) -> np.ndarray:
    cells = [int(cell.p) / int(cell.q) for cell in matrix.entries()]
    return np.reshape(cells, (matrix.nrows(), matrix.ncols()))


def within_limit(matrices: np.ndarray) -> bool:
    """Whether the determinant of each takes no more than some seconds."""
    order = matrices.shape[-1]
    bits = max(int(matrices.max()), -int(matrices.min())).bit_length()
    return order <= MOST_ORDER and order * order * bits <= _MOST_BITS


def determinant(matrix: np.ndarray) -> int:
    return int(_integers(matrix).det())


def can_settle(rows: int, columns: int) -> bool:
    return min(rows, columns) <= _MOST_RANK_SIDE and rows * columns <= _MOST_RANK_CELLS


class Exact:
    """An integer matrix whose rank is more than float64 can see. It answers as `Factors` does."""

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

    def solve(self, cells: np.ndarray, sides: np.ndarray, rtol: float) -> tuple[np.ndarray, ...]:
        inverse, x, outside = self._pseudoinverse(), 0, 0
        parts = [(1, sides[0].real), (1j, sides[0].imag)]
        for unit, part in parts[: 2 if sides.dtype.kind == "c" else 1]:
            side = _rationals(part)
            solution = inverse * side
            x += unit * _rounded(solution)  # type: ignore[assignment]
            outside += np.linalg.norm(_rounded(side - self._matrix * solution), axis=0)
        return np.array([x]), np.all(outside <= rtol * np.linalg.norm(sides, axis=1), axis=1)
