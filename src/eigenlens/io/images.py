"""Reading and writing grey and colour images, by Pillow."""

import io
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.core.machine import memory
from eigenlens.errors import InputError
from eigenlens.io.atomic import Inputs, check_writable, write_bytes
from eigenlens.io.damage import reading

MOST_PIXELS = 160_000_000

_FORMATS = {
    ".png": "PNG",
    **dict.fromkeys((".jpg", ".jpeg"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    ".webp": "WEBP",
    ".bmp": "BMP",
}
_READ_ONLY = {".gif": "GIF", ".pgm": "PPM", ".ppm": "PPM"}
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*")
_LONGEST_SIDE = {"JPEG": 65_500, "WEBP": 16_383}
_SAVING: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 2},  # Pillow's 6 takes several times as long, to save a tenth.
    "JPEG": {"quality": 95, "subsampling": 0},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "WEBP": {"lossless": True, "exact": True, "method": 0},
}


class Picture(NamedTuple):
    """Upright pixels, as height x width x channels, and what is needed to show them."""

    pixels: np.ndarray
    alpha: np.ndarray | None = None  # Height x width; None where all is opaque.
    profile: bytes = b""  # The ICC colour profile.


def is_image(path: str | os.PathLike[str]) -> bool:
    """Whether this is a file whose name or first bytes are an image's."""
    if not os.path.isfile(path):
        return False
    with reading(os.fspath(path), "an image"), open(path, "rb") as handle:
        signed = handle.read(4).startswith(_SIGNATURES)
    return signed or Path(path).suffix.lower() in _FORMATS | _READ_ONLY


def is_lossy(path: str | os.PathLike[str]) -> bool:
    return _FORMATS.get(Path(path).suffix.lower()) == "JPEG"


def require_size(height: int, width: int, title: str) -> None:
    if height * width > MOST_PIXELS:
        raise _too_large(title)
    memory.require(20 * height * width, title, "scale the image down")


def _too_large(title: str) -> InputError:
    return InputError(f"{title} has more than {MOST_PIXELS:,} pixels; scale it down or crop it")


def read_image(path: str | os.PathLike[str]) -> Picture:
    from PIL import Image

    title, formats = os.fspath(path), sorted({*(_FORMATS | _READ_ONLY).values()})
    damage = (ValueError, SyntaxError, EOFError, TypeError)
    with reading(title, "an image", *damage), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # Of odd metadata, and of its own limit.
        try:
            opened = Image.open(path, formats=formats)
        except Image.DecompressionBombError:
            raise _too_large(title) from None
        with opened as image:
            # The further frames of a phone's JPEG are previews and depth maps.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{title} holds several frames; save each as an image of its own")
            if image.mode.startswith("RGB") and any(";16" in str(tile[3]) for tile in image.tile):
                progress.notice(
                    f"{title} has 16 bits a colour and is read with 8; to keep them all, "
                    "save each channel as a grey image"
                )
            return picture_of(image, title)


def picture_of(image: Any, title: str = "the image") -> Picture:
    """The pixels of a Pillow image, turned as its EXIF data says."""
    from PIL import ExifTags, ImageOps

    require_size(image.height, image.width, title)
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    profile = b"" if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile") or b""
    if image.mode[0] in "IF":
        deep = np.asarray(image)[..., None]
        if "transparency" in image.info:
            progress.notice(f"{title} has a transparent level, which is not kept at this depth")
        if image.mode != "F" and deep.min() >= 0 and deep.max() < 2**16:
            deep = deep.astype(np.uint16, copy=False)
        return Picture(deep, None, profile)
    is_clear = (image.mode[-1] in "Aa" and image.mode != "LAB") or "transparency" in image.info
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * is_clear
    pixels = np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))
    pixels, alpha = (pixels[..., :-1], pixels[..., -1].copy()) if is_clear else (pixels, None)
    if image.mode[0] == "P" and not profile and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., :1]  # A palette of greys.
    opaque = alpha is None or alpha.min() == 255
    return Picture(np.ascontiguousarray(pixels), None if opaque else alpha, profile)


def check_image_path(path: str | os.PathLike[str], picture: Picture) -> None:
    """Refuse a destination whose format cannot hold such a picture."""
    check_writable(path)
    (*sides, channels), dtype = picture.pixels.shape, picture.pixels.dtype
    if dtype == np.uint8 and channels <= 4:
        is_clear = picture.alpha is not None or channels in (2, 4)
        able = ["PNG", "TIFF", "WEBP"] + ([] if is_clear else ["JPEG", "BMP"])
    elif channels == 1:
        able = ["PNG", "TIFF"] if dtype == np.uint16 else ["TIFF"]
    else:
        raise InputError(
            f"an image file cannot hold {channels} channels of {dtype}; use reconstruct()"
        )
    able = [name for name in able if max(sides) <= _LONGEST_SIDE.get(name, MOST_PIXELS)]
    if _FORMATS.get(Path(path).suffix.lower()) not in able:
        endings = ", ".join(suffix for suffix, name in _FORMATS.items() if name in able)
        raise InputError(f"cannot write this image as {path}; end the name in {endings}")


def with_alpha(picture: Picture) -> np.ndarray:
    """The pixels as Pillow and matplotlib take them: alpha last, and plain grey in two axes."""
    pixels, alpha, _ = picture
    if alpha is not None:
        return np.dstack([pixels, alpha])
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def write_image(path: str | os.PathLike[str], picture: Picture, *, spare: Inputs) -> None:
    from PIL import Image

    check_image_path(path, picture)
    format = _FORMATS[Path(path).suffix.lower()]
    image = Image.fromarray(with_alpha(picture))
    content = io.BytesIO()
    image.save(content, format, icc_profile=picture.profile, **_SAVING.get(format, {}))
    write_bytes(path, content.getbuffer(), spare=spare)
