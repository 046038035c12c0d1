"""`eigenlens svd`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import eigenlens
from eigenlens.apps.compression import Compressed, compress, pictures
from eigenlens.cli import options, svd_summary
from eigenlens.cli.runner import Job, Printout
from eigenlens.cli.strict_json import describe_accuracy, describe_input
from eigenlens.decomposition.singular import SVD
from eigenlens.errors import InputError
from eigenlens.io import images
from eigenlens.io.archive import is_archive
from eigenlens.io.batches import Batch
from eigenlens.io.images import Picture
from eigenlens.io.writers import check_table_path, write_table
from eigenlens.report import destinations
from eigenlens.report.figure_file import write_figure
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import labelled_spans
from eigenlens.wording import numbered

_option = options.in_panel("Compression")


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A table or a matrix, as for 'pca'; an image (PNG, JPEG, TIFF); or saved factors.",
    ),
]
MaxError = Annotated[
    str | None,
    _option("--max-error", "E", "In place of -k: the lowest rank within this error, such as 5%."),
]
Save = Annotated[Path | None, _option("--save", "FACTORS", "Save the factors (.npz).")]
Reconstruct = Annotated[
    Path | None, _option("--reconstruct", "OUT", "Write the approximation, as a table or image.")
]
Figure = Annotated[
    Path | None, _option("--plot", "OUT", "Draw several ranks and the spectrum: .png, .svg, .pdf.")
]


def run(
    job: Job,
    file: File,
    k: options.K = None,
    tol: options.Tol = None,
    scores: options.Scores = None,
    max_error: MaxError = None,
    save: Save = None,
    reconstruct: Reconstruct = None,
    plot: Figure = None,
) -> Printout:
    """Find the singular values and vectors of a matrix as it stands, or compress it or an image."""
    wanted, within = options.parse_k(k), _parse_share(max_error)
    data = _open(job, file)
    job.will_write("scores", scores, check_table_path)
    job.will_write("factors", save)
    job.will_write("reconstruction", reconstruct, lambda path: _check_format(path, data))
    job.will_write("figure", plot, destinations.of_figure)
    result: Any
    if isinstance(data, Compressed):
        result = data.truncate(wanted, max_error=within)
    elif isinstance(data, Picture):
        result = compress(data, wanted, max_error=within, tol=tol)
        result = replace(result, original_bytes=job.inputs[0].stat().st_size)
    elif any(each is not None for each in (wanted, within, save, reconstruct, plot)):
        result = compress(data, wanted, max_error=within, tol=tol)
    else:
        result = eigenlens.svd(data, tol=tol)
    if reconstruct is not None:
        result.write(reconstruct)
    if scores is not None:
        names = numbered("SV", len(result.s))
        write_table(scores, names, _scores(result, data), spare=job.inputs)
    if save is not None:
        result.save(save)
    if plot is not None:
        original = None if isinstance(data, Compressed) else data
        write_figure(lambda: result.plot(original), plot, spare=job.inputs)
    if reconstruct is not None and images.is_lossy(reconstruct):
        result = replace(result, psnr=_psnr_of_file(reconstruct, data))
    start = describe_input(data, len(result.U)) if isinstance(data, Dataset) else {}
    return Printout(lambda: svd_summary.lines(result, data, file), lambda: _fields(result) | start)


def _parse_share(text: str | None) -> float | None:
    try:
        return None if text is None else float(text.removesuffix("%")) / (1, 100)["%" in text]
    except ValueError:
        raise InputError(f"--max-error must be a share such as 0.05 or 5%, not {text!r}") from None


def _open(job: Job, file: str) -> Dataset | Picture | Compressed:
    path = os.path.expanduser(file)
    is_image = images.is_image(path)
    if not (is_image or is_archive(path)):
        return job.read(file)
    job.refuse_reading_options(f"{file} is not a table")
    job.spare(path)
    if is_image:
        return images.read_image(path)
    if not isinstance(saved := eigenlens.load(path), Compressed):
        raise InputError(
            f"{file} holds a model, not factors; use it with 'eigenlens apply', or give a file "
            "from 'svd --save'"
        )
    return saved


def _check_format(reconstruction: Path, data: Dataset | Picture | Compressed) -> None:
    if isinstance(data, Picture):
        images.check_image_path(reconstruction, data)
    elif isinstance(data, Dataset):
        check_table_path(reconstruction)


def _psnr_of_file(path: Path, original: Any) -> float | None:
    """A JPEG loses more, and only the original can tell how much."""
    if not isinstance(original, Picture):
        return None
    return pictures.psnr(original.pixels, images.read_image(path).pixels)


def _scores(result: Any, data: Any) -> Iterator[Batch]:
    """U·Σ, beside the labels of the same rows."""
    if not isinstance(data, Dataset):
        yield Batch(result.U * result.s, getattr(result.form, "labels", None))
        return
    for span, labels in labelled_spans(data):
        yield Batch(result.U[span] * result.s, labels)


def _fields(result: SVD) -> dict[str, Any]:
    fields = {
        "n_rows": len(result.U),
        "n_columns": result.Vh.shape[1],
        "columns": None,
        "singular_values": result.s,
        "energy": result.energy,
        "components": result.Vh,
        "accuracy": describe_accuracy(result.accuracy),
    }
    if not isinstance(result, Compressed):
        return fields
    if isinstance(result.form, pictures.PictureForm):
        del fields["components"]
    return fields | result.to_dict()
