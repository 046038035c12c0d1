"""Writing one figure or animation to a file. The quick checks can come before the work."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from eigenlens import progress
from eigenlens.files.atomic import write_atomically
from eigenlens.report.destinations import Destination, _checked


def check_figure_path(path: Destination) -> Path:
    return _checked(path, "the figure", (".png", ".svg", ".pdf"))


def write_figure(draw: Callable[[], Any], path: Destination) -> None:
    format = check_figure_path(path).suffix.lower().lstrip(".")
    progress.report("drawing the figure", None)
    with warnings.catch_warnings(record=True) as caught:
        content = draw().rendered(format, dpi=150)
    if format != "svg" and any("Glyph" in str(each.message) for each in caught):
        progress.notice("no installed font has all the characters of the names; write SVG")
    with write_atomically(path) as handle:
        handle.write(content)


def check_animation_path(path: Destination) -> Path:
    return _checked(path, "the animation", (".gif",))


def write_animation(frames: Iterable[Any], milliseconds: Sequence[int], path: Destination) -> None:
    """Write arrays of RGBA pixels as a GIF that loops."""
    from PIL import Image

    check_animation_path(path)
    progress.report("drawing the animation", None)
    images = [Image.fromarray(frame).convert("RGB") for frame in frames]
    # One palette for all is quicker than one each, and its colours do not flicker.
    sampler = Image.new("RGB", (images[0].width, 2 * images[0].height))
    sampler.paste(images[0])
    sampler.paste(images[-1], (0, images[0].height))
    palette = sampler.quantize(64, Image.Quantize.MEDIANCUT)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    with write_atomically(path) as handle:
        options = {"duration": list(milliseconds), "loop": 0, "optimize": False}
        first.save(handle, "GIF", save_all=True, append_images=rest, **options)
