"""Writing figures and animations to files."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from eigenlens import progress
from eigenlens.io.atomic import Inputs, write_bytes
from eigenlens.report import destinations
from eigenlens.report.destinations import Destination


def write_figure(draw: Callable[[], Any], path: Destination, *, spare: Inputs = ()) -> None:
    """For the commands, whose users can do nothing about matplotlib's warnings."""
    target = destinations.of_figure(path)
    progress.report("drawing the figure", None)
    with warnings.catch_warnings(action="ignore"):
        write_drawings({target: draw}, dpi=150, spare=spare)


def write_drawings(
    drawings: Mapping[Path, Callable[[], Any]], dpi: int, *, spare: Inputs = ()
) -> None:
    """Draw all before any is written. Characters that no font has get one notice between them."""
    formats = {path: path.suffix.lower().lstrip(".") for path in drawings}
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from")
        files = {path: draw().rendered(formats[path], dpi) for path, draw in drawings.items()}
    others = [each for each in caught if "Glyph" not in str(each.message)]
    for each in others:
        warnings.warn(each.message, stacklevel=4)
    if "svg" not in formats.values() and len(others) < len(caught):
        progress.notice(
            "no installed font has all the characters of the names; install one that has, "
            "such as Noto Sans CJK, or write SVG"
        )
    for path, content in files.items():
        write_bytes(path, content, spare=spare)


def write_animation(
    frames: Iterable[Any], milliseconds: Sequence[int], path: Destination, *, spare: Inputs = ()
) -> None:
    """Write arrays of RGBA pixels as a GIF that loops."""
    from PIL import Image

    destinations.of_animation(path)
    progress.report("drawing the animation", None)
    images = [Image.fromarray(frame).convert("RGB") for frame in frames]
    # One palette for all is quicker than one each, and its colours do not flicker.
    sampler = Image.new("RGB", (images[0].width, 2 * images[0].height))
    sampler.paste(images[0])
    sampler.paste(images[-1], (0, images[0].height))
    palette = sampler.quantize(64, Image.Quantize.MEDIANCUT)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    options = {"duration": list(milliseconds), "loop": 0, "optimize": False}
    first.save(content := io.BytesIO(), "GIF", save_all=True, append_images=rest, **options)
    write_bytes(path, content.getbuffer(), spare=spare)
