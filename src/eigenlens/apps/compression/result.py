"""The factors of a compressed matrix, table or image."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.apps.compression import factors_file, truncation
from eigenlens.apps.compression.factors import Factors
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.apps.compression.table_form import TableForm
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.errors import InputError
from eigenlens.io.archive import Archive
from eigenlens.io.images import with_alpha, write_image


@dataclass(frozen=True, eq=False, repr=False)
class Compressed(Factors):
    """An SVD cut to its first `k` terms, which knows what that costs and saves.

    Attributes:
        error: The Frobenius norm of what was left out, as a share of the data's.
        original_bytes: The size of the original's file, or of its cells if it had none.
        psnr: For an image, of the pixels that `reconstruct` gives, in decibels.
        paths: The files that were read, which `save` and `write` refuse to replace.
        notes: What was skipped or set aside in reading them.
    """

    @cached_property
    def nbytes(self) -> int:
        """The size of the file that `save` writes."""
        return factors_file.size(self)

    @property
    def ratio(self) -> float:
        """`original_bytes / nbytes`. Below 1, the factors are the larger."""
        return self.original_bytes / self.nbytes

    def truncate(
        self, k: int | float | None = None, *, max_error: float | None = None
    ) -> Compressed:
        """Fewer of the terms. Without the original, their PSNR is unknown.

        Args:
            k: The rank: a count, or a share of the original's energy.
            max_error: In place of `k`, the relative error that the lowest rank must stay within.

        Returns:
            New factors, or these if all are needed.

        Raises:
            InputError: These factors have too few terms for what is asked.

        >>> from eigenlens import compress
        >>> compress([[4, 0], [0, 3], [0, 0]]).truncate(max_error=0.7).k
        1
        """
        max_error = truncation.checked_max_error(max_error, k)
        if max_error is None:
            wanted = Truncation.make(k, self.k, ", the number kept")
            count = wanted.needed(np.sqrt(self.energy), 1.0)
        elif max_error >= self.error:
            count = truncation.fewest(self.errors, max_error)
        else:
            raise InputError(
                f"these factors have an error of {self.error:.3g}, above {max_error:g}; "
                "compress the original again"
            )
        if count == self.k:
            return self
        error = float(self.errors[count - 1])
        return replace(truncation.leading(self, count), error=error, psnr=None)

    def reconstruct(self, k: int | float | None = None) -> Any:
        """The approximation: a matrix, a table like the one given, or an array of pixels."""
        if isinstance(self.form, PictureForm):
            return with_alpha(self.form.picture(self.truncate(k)))
        return self.form.dress(super().reconstruct(k))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the approximation as a table or an image, in the format that the name tells.

        Raises:
            InputError: The file cannot be written, or is one that was read.
        """
        if isinstance(self.form, PictureForm):
            write_image(path, self.form.picture(self), spare=self.paths)
        else:
            self.form.write(path, self, self.paths)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the factors to one .npz file, which `eigenlens.load` opens.

        Raises:
            InputError: The file cannot be written, or is one that was read.
        """
        factors_file.write(self, path)

    def plot(self, original: Any = None) -> Any:
        """A figure of the data at several ranks beside the spectrum, with `original` if given."""
        from eigenlens.apps.compression.preview import plot

        return plot(self, original)

    def to_dict(self) -> dict[str, Any]:
        """What `eigenlens svd --json` reports beyond the SVD itself."""
        fields = {name: getattr(self, name) for name in ("k", "error", "original_bytes", "ratio")}
        if isinstance(self.form, TableForm):
            return fields | {"factors_bytes": self.nbytes, "columns": self.form.columns}
        sizes = dict(zip(("height", "width", "channels"), self.shape, strict=True))
        return fields | {"factors_bytes": self.nbytes, "psnr": self.psnr} | sizes

    def __repr__(self) -> str:
        quality = "" if self.psnr is None else f", psnr={self.psnr:.1f} dB"
        return (
            f"Compressed({' x '.join(map(str, self.shape))}, k={self.k}, error={self.error:.3g}"
            f"{quality}, {self.nbytes:,} bytes for {self.original_bytes:,})"
        )


def read(archive: Archive) -> Compressed:
    return factors_file.read(archive, Compressed)
