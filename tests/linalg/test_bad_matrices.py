"""Bad input to a linear map gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import eigenlens as el

CALLS = [el.det, el.slogdet, el.eig, el.inv, el.pinv, el.rank, el.null_space]
STACK = np.ones((2, 3, 2, 2))
STACK[1, 2, 0, 1] = np.inf


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        ([[]], "empty"),
        (np.empty((0, 0)), "empty"),
        (np.empty((0, 2, 2)), "empty"),
        ([1, 2], "two dimensions"),
        (3.0, "float"),
        (None, "NoneType"),
        ([[1, 2], [3]], "ragged.*row 1 has 1"),
        ([[[1, 2], [3, 4]], [[1, 2], [3]]], "stack is ragged"),
        ([["1", "2"], ["3", "4"]], "text"),
        ([[1, None], [3, 4]], "row 0, column 1.*missing"),
        ([[1, 2], [np.inf * 1j, 4]], "row 1, column 0.*infinite"),
        (np.ma.masked_equal([[1, 2], [-9, 4]], -9), "row 1, column 0.*missing"),
        (pd.DataFrame({"a": [1, 2], "b": [3, np.nan]}), "row 1, column 'b'"),
        (STACK, r"matrix \[1, 2\] of the stack.*row 0, column 1.*infinite"),
    ],
)
def test_bad_data(data, message):
    for call in (*CALLS, el.svd, lambda a: el.solve(a, [1, 2])):
        with pytest.raises(el.InputError, match=message):
            call(data)


def test_a_list_in_a_cell():
    with pytest.raises(el.InputError, match="ragged"):
        el.det([[1, [2]], [3, 4]])


@pytest.mark.parametrize("call", CALLS[:4])
def test_not_square(call):
    with pytest.raises(el.InputError, match=r"only a square matrix.* 2 x 3"):
        call(np.ones((4, 2, 3)))


@pytest.mark.parametrize(
    ("b", "message"),
    [
        ([1, 2, 3], "A has 2 rows and b has 3"),
        (np.ones((3, 2)), r"b\[..., None\]"),
        (np.ones((4, 2, 1)), r"stack of shape \(3,\) and b one of shape \(4,\)"),
        ([1, np.nan], "b: .*row 1.*missing"),
        (["x", "y"], "b: .*text"),
        (1, "b: "),
    ],
)
def test_bad_right_hand_sides(b, message):
    with pytest.raises(el.InputError, match=message):
        el.solve(np.ones((3, 2, 2)), b)


@pytest.mark.parametrize(
    "options", [{"rtol": -1}, {"rtol": "a"}, {"damping": -1}, {"damping": np.nan}, {"k": 3}]
)
def test_bad_options(options):
    with pytest.raises(el.InputError, match=f"{next(iter(options))} must be"):
        el.pinv(np.eye(2), **options)


def test_results_beyond_the_range():
    for call, a in (
        (el.inv, 1e-310 * np.eye(2)),
        (el.pinv, np.full((2, 3), 1e-42, "f4")),
        (el.eig, np.full((2, 2), 1e308)),
        (el.svd, np.full((2, 2, 2), 1e308)),
        (el.rank, [[10**400]]),
    ):
        with pytest.raises(el.InputError, match=r"too large for float.*rescale"):
            call(a)


def test_large_sparse_matrices_and_null_spaces_are_refused():
    with pytest.raises(el.InputError, match=r"scipy\.sparse\.linalg"):
        el.inv(sp.eye(20_000))
    with pytest.raises(el.TooLargeError, match="null space"):
        el.null_space(np.ones((1, 500_000)))
