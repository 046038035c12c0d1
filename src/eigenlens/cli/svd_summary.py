"""What `eigenlens svd` prints for people."""

import math
from typing import Any

from eigenlens.apps.compression import Compressed
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.cli import summary
from eigenlens.tables.dataset import Dataset
from eigenlens.wording import numbered, percent


def lines(result: Any, data: Any, file: str) -> list[str]:
    """`data` is what the file held: a dataset, a picture or saved factors."""
    labels, form = numbered("SV", len(result.s)), getattr(result, "form", None)
    if isinstance(form, PictureForm):
        height, width, channels = result.shape
        kind = ("colour" if channels > 2 else "grey") + ", with alpha" * (form.alpha is not None)
        shape = f"{width:,} x {height:,} pixels, {8 * form.dtype.itemsize}-bit {kind}"
        about, leading = [], []
    else:
        shape = f"{summary.shape(len(result.U), result.Vh.shape[1])}, not centred, not scaled"
        columns = data.columns if isinstance(data, Dataset) else result.form.columns
        about = summary.analysed_line(columns)
        about += summary.set_aside_lines(data) if isinstance(data, Dataset) else []
        leading = [*summary.leading_lines(labels, result.Vh, columns), ""]
    title = data.title if isinstance(data, Dataset) else file
    return [
        f"{'Factors in' if isinstance(data, Compressed) else 'SVD of'} {title}: {shape}",
        *about,
        "",
        *summary.spectrum_lines(labels, ("singular value", "energy"), result.s, result.energy),
        "",
        *leading,
        *([] if form is None else [_error_line(result), *_size_lines(result), ""]),
        summary.accuracy_line(result.accuracy),
    ]


def _error_line(result: Compressed) -> str:
    line = f"Rank {result.k:,} keeps {percent(1 - result.error**2)} of the energy"
    line += f"; truncation error {100 * result.error:.3g}%"
    if result.psnr is None:
        return line
    return line + (
        ", every pixel exact" if result.psnr == math.inf else f", PSNR {result.psnr:.2f} dB"
    )


def _size_lines(result: Compressed) -> list[str]:
    def beside(size: int, what: str) -> str:
        ratio = size / result.nbytes
        verdict = f"{ratio:,.2f} times smaller" if ratio >= 1 else f"{1 / ratio:,.2f} times LARGER"
        return f"  {verdict} than {what} ({size:,} bytes)"

    lines = [f"The factors take {result.nbytes:,} bytes on disk:"]
    lines.append(beside(result.original_bytes, "the original file"))
    if isinstance(form := result.form, PictureForm):
        raw = math.prod(result.shape) * form.dtype.itemsize + getattr(form.alpha, "nbytes", 0)
        lines.append(beside(raw, "its raw pixels"))
    return lines
