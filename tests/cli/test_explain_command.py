"""`eigenlens explain`."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image


def test_a_matrix_may_start_with_a_minus_sign(command):
    result = command.json(["explain", "-1 0; 0 1"])
    assert (result["determinant"], result["orientation"]) == (-1, "reversed")
    assert [step["kind"] for step in result["steps"]] == ["rotate", "stretch", "reflect", "rotate"]


def test_json_holds_complex_and_infinite_values(command):
    assert command.json(["explain", "i 0; 0 2"])["determinant"] == {"real": 0, "imag": 2}
    result = command.json(["explain", "0 1; 0 0"])
    assert (result["condition"], result["defective"], result["inverse"]) == (None, True, None)


def test_a_file_reads_as_the_typed_matrix(command):
    Path("m.csv").write_text("2,1\n0,1\n")
    assert command.text("explain m.csv") == command.text(["explain", "2 1; 0 1"])


def test_two_columns_get_the_picture_of_pca(command):
    result = command.json("explain usarrests.csv --columns Murder,Rape --plot out.svg")
    rows = np.loadtxt("usarrests.csv", delimiter=",", skiprows=1, usecols=(1, 4))
    assert_allclose(np.dot(result["matrix"], np.transpose(result["matrix"])), np.cov(rows.T))
    assert "Murder" in Path("out.svg").read_text()


def test_the_animation_moves_and_loops(command):
    command.text(["explain", "1 0; 1 1; 0 2", "--animate", "out.gif"])
    with Image.open("out.gif") as film:
        assert film.n_frames > 40
        assert film.info["loop"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "no file"),
        (["1 2; 3"], "row 2"),
        (["1 2; 3 4", "--plot", "out.gif"], ".png"),
        (["1 2; 3 4", "--plto", "out.png"], "--plto"),
        (["1 2; 3 4", "--transpose"], "for files"),
        (["1 i; 3 4", "--plot", "out.png", "--animate", "out.gif"], "real matrix"),
        (["iris.csv", "--data"], "two real columns"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, cause):
    assert cause in command.refusal(["explain", *arguments])
