"""Matrices as people type them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose

from eigenlens import InputError, explain
from eigenlens.apps.explanation.matrix_text import parse_matrix


@pytest.mark.parametrize(
    "text",
    [
        "-2 0.5; 0 1",
        "-2,.5;0,1",
        "[-2, 1/2; 0, 1];",
        "[[-2, 5e-1],\n [0, 1],\n]",
        "A = np.array([[-2, 0.5], [0, 1]])",
        "[[-2.\n 0.5]\n [0. 1.]]",
        "((-2, 1 / 2), (0, +1))",
        "{{- 2, ½}, {0, 1}}",
        "−2\t0.5\r\n0\t1\r\n",
        "－２，０.５；０，１",
        "“–2\xa00.5; 0 1”",
        r"-2 0.5\n0 1",
        "| -2 0.5 |\n| 0 1 |",
        r"\begin{pmatrix} -2 & 0.5 \\ 0 & 1 \end{pmatrix}",
        "-sqrt(4) 1/√4; 0 1",
    ],
)
def test_spellings_of_one_matrix(text):
    assert parse_matrix(text) == [[-2, 0.5], [0, 1]]


def test_complex_entries():
    assert parse_matrix("1+2i -i 1 - 2j; i/2 3 +2i") == [[1 + 2j, -1j, 1 - 2j], [0.5j, 3, 2j]]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(
        st.sampled_from([int, float, complex]),
        array_shapes(min_dims=2, max_dims=2, max_side=3),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_python_lists_are_read_back(matrix):
    assert parse_matrix(str(matrix.tolist())) == matrix.tolist()


def test_numpy_printouts_are_read_back():
    matrix = np.array([[1.5 + 2j, -0.125j], [3, 1 - 0.25j]])
    for shown in (matrix, matrix.real):
        assert_allclose(parse_matrix(str(shown)), shown)
        assert_allclose(parse_matrix(repr(shown)), shown)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5 2; 0 1", "decimal"),
        ("1,5, 2,5; 3,5, 4,5", "decimal"),
        ("1,000; 2,000", "thousands"),
        ("1 2; 3", "row 2 has 1"),
        ("1,,2", "not a number"),
        ("1 - 2; 3 4 5", "not a number"),
        ("1-2 0", "not a number"),
        ("2² 1", "not a number"),
        ("2(3) 1", "brackets"),
        ("nan 1", "not a number"),
        ("1/0", "divides by zero"),
        ("1e999", "range"),
        ("1e-999", "range"),
        ("[[1 2]", "brackets"),
        ("[[[1],[2]],[[3],[4]]]", "several matrices"),
        (" ; ", "empty"),
        ("abs(1)", "brackets"),
        *(pytest.param(each * 50_000 + "x", "row|brackets", id=each) for each in "1 ],-(√/"),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_matrix(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[1 2; 3 4]'", "transpose"), ("cos(30) 1", "not evaluated"), ("~\0", "not a number")],
)
def test_nothing_typed_is_passed_over(text, cause):
    with pytest.raises(InputError, match=cause):
        explain(text)
