"""Unpacking cells of two bits, of which a byte holds those of four consecutive rows."""

from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import Kernel


@Kernel
def unpack(packed: Any, stride: int, row: int, column: int, fourth: Any, out: Any) -> None:
    """Fill `out` from this `row` and `column` on. In each row, a 3 stands for its `fourth`."""
    for at in range(len(out)):
        start = np.uintp((row + at) // 4 * stride + column)
        shift, value = np.uint32((row + at) % 4 * 2), fourth[at]
        for place in range(np.uintp(out.shape[1])):
            cell = np.int32(packed[start + place] >> shift & np.uint32(3))
            out[at, place] = value if cell == 3 else np.float32(cell)
