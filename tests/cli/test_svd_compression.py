"""`eigenlens svd` as a compressor of images and tables."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import eigenlens as el
from eigenlens.io import images

_WAVES = np.sin(np.add.outer(np.arange(40) / 5, np.arange(60) / 9))[..., None] * [90, 60, 120]
PIXELS = (128 + _WAVES + np.random.default_rng(0).normal(0, 20, _WAVES.shape)).clip(0, 255)
PIXELS = PIXELS.astype(np.uint8)
PHOTO = Image.fromarray(PIXELS)
ALPHA = np.tri(40, 60, dtype=np.uint8) * 200


def pixels_of(path):
    with Image.open(path) as image:
        return np.asarray(image).astype(float)


@pytest.mark.parametrize("out", ["out.png", "out.jpg"])
def test_sizes_and_psnr_are_those_of_the_files(command, out):
    PHOTO.save("in.jpg")
    result = command.json(f"svd in.jpg -k 12 --save f.npz --reconstruct {out}")
    noise = np.mean((pixels_of("in.jpg") - pixels_of(out)) ** 2)
    assert_allclose(result["psnr"], 10 * np.log10(255**2 / noise))
    assert result["ratio"] == Path("in.jpg").stat().st_size / Path("f.npz").stat().st_size
    values = np.linalg.svd(pixels_of("in.jpg").reshape(40, -1), compute_uv=False)
    assert_allclose(result["error"], np.linalg.norm(values[12:]) / np.linalg.norm(values))
    assert "LARGER than the original" in command.text(f"svd f.npz --reconstruct again-{out}")
    assert Path(f"again-{out}").read_bytes() == Path(out).read_bytes()


@pytest.mark.parametrize(
    ("name", "image", "mode"),
    [
        ("grey.png", PHOTO.convert("L"), "L"),
        ("bits.png", PHOTO.convert("1"), "L"),
        ("palette.png", PHOTO.quantize(16), "RGB"),
        ("greys.gif", PHOTO.convert("L").quantize(16), "L"),
        ("clear.png", Image.fromarray(np.dstack([PIXELS, ALPHA])), "RGBA"),
        ("clear.tif", Image.fromarray(np.dstack([PIXELS[..., 0], ALPHA])), "LA"),
        ("print.tiff", PHOTO.convert("CMYK"), "RGB"),
        ("deep.png", Image.fromarray(PIXELS[..., 0] * np.uint16(251)), "I;16"),
        ("big-endian.tif", Image.fromarray((PIXELS[..., 0] * np.uint16(9)).astype(">u2")), None),
        ("float.tif", Image.fromarray(PIXELS[..., 0] / np.float32(7) + 1), "F"),
    ],
)
def test_every_kind_of_image_survives_full_rank(command, name, image, mode):
    image.save(name)
    command.text(f"svd {name} --save f.npz")
    command.text("svd f.npz --reconstruct out.tif")
    expected = np.asarray(image.convert(mode) if mode else image)
    assert_allclose(pixels_of("out.tif"), expected, rtol=1e-5 * (mode == "F"))


def test_exif_rotation_is_applied_and_only_the_colour_profile_is_kept(command):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "my camera"
    PHOTO.save("in.png", exif=exif, icc_profile=b"a profile")
    command.text("svd in.png --reconstruct out.png --plot figure.png")
    assert_array_equal(pixels_of("out.png"), np.rot90(PIXELS, -1))
    with Image.open("out.png") as out, Image.open("figure.png") as figure:
        assert (dict(out.getexif()), out.info["icc_profile"]) == ({}, b"a profile")
        assert figure.width > figure.height


@pytest.mark.parametrize("limit", [0.2, 0.05, 0.01])
def test_the_rounded_pixels_stay_within_max_error(limit):
    dark = PIXELS // 16
    back = el.compress(Image.fromarray(dark), max_error=limit).reconstruct()
    assert np.linalg.norm(back - dark.astype(float)) <= limit * np.linalg.norm(dark.astype(float))


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_table_comes_back_with_its_header_and_labels(command, out):
    first = command.json("svd usarrests.csv --max-error 2% --exclude Rape --save f.npz")
    command.text(f"svd f.npz --reconstruct {out}")
    read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}
    back, table = read[out[4:]](out), pl.read_csv("usarrests.csv").drop("Rape")
    assert back.columns[1:] == table.columns[1:]
    assert back[:, 0].to_list() == table[:, 0].to_list()
    cells = table[:, 1:].to_numpy()
    error = np.linalg.norm(back[:, 1:].to_numpy() - cells) / np.linalg.norm(cells)
    assert_allclose(first["error"], error)
    assert error < 0.02


def test_a_bare_matrix_comes_back_bare(command):
    matrix = np.outer([1.5, 2, 4, 3], [1, 2.5, 7])
    np.savetxt("in.csv", matrix, delimiter=",")
    command.text("svd in.csv -k 1 --reconstruct out.csv")
    assert_allclose(np.loadtxt("out.csv", delimiter=","), matrix)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in.png -k 3 --max-error 0.1", "only one"),
        ("in.png --max-error 5", "between 0 and 1"),
        ("in.png --max-error little", "such as 0.05"),
        ("in.png -k 99", "1 to 40"),
        ("in.png --save f.npz --reconstruct out.jpg", ".png"),
        ("in.png --reconstruct in.png", "also an input"),
        ("in.png --plot out.txt", ".svg"),
        ("in.png --transpose", "not a table"),
        ("iris.csv --save f.npz --reconstruct out.png", ".csv"),
        ("cut.png", "damaged"),
        ("empty.jpg", "not an image"),
        ("pages.tif", "several frames"),
        ("large.png", "scale it down"),
    ],
)
def test_bad_input_gets_one_line(command, monkeypatch, line, cause):
    monkeypatch.setattr(images, "MOST_PIXELS", 5000)
    Image.fromarray(np.dstack([PIXELS, ALPHA])).save("in.png")
    Image.new("L", (100, 100)).save("large.png")
    PHOTO.save("pages.tif", save_all=True, append_images=[PHOTO])
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:900])
    Path("empty.jpg").touch()
    assert cause in command.refusal(f"svd {line}")


def test_a_saved_file_that_holds_no_whole_factors_is_named_for_what_it_is(command):
    command.text("svd iris.csv -k 2 --save factors.npz")
    Path("cut.npz").write_bytes(Path("factors.npz").read_bytes()[:-100])
    assert "cut.npz is truncated or damaged" in command.refusal("svd cut.npz")
    command.text("pca iris.csv --save model.npz")
    assert "holds a model, not factors" in command.refusal("svd model.npz")
