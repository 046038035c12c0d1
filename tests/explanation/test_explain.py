"""Explanations, against planted geometry and NumPy."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import eigenlens as el


def said(explanation):
    return " ".join(str(explanation).split())


def product(steps):
    return reduce(lambda done, step: step.matrix @ done, steps[1:], steps[0].matrix)


@pytest.mark.parametrize(
    ("matrix", "kind", "words"),
    [
        ("1 0; 0 1", "identity", "the whole plane stays as it is"),
        ("0 0; 0 0", "zero", "Rank 0: not invertible"),
        ("3 0; 0 3", "uniform scaling", "Areas are multiplied by 9"),
        ("√3/2 1/2; -1/2 √3/2", "rotation", "rotation by 30° clockwise"),
        ("1 -1; 1 1", "scaled rotation", "turns by 45° along circles and is scaled by 1.414"),
        (".707 -.707 0; .707 .707 0; 0 0 1", "nearly rotation", "45° about the axis (0, 0, 1)"),
        ("-1 0; 0 1", "reflection", "reflection in the y axis"),
        ("0 1 0; 1 0 0; 0 0 1", "reflection", "plane perpendicular to (0.7071, -0.7071, 0)"),
        ("0 0 1; 1 0 0; 0 1 0", "rotation", "120° about the axis (0.5774, 0.5774, 0.5774)"),
        ("0 -1 0; 1 0 0; 0 0 -1", "rotation and reflection", "90° about the axis (0, 0, 1), with"),
        (-np.eye(3), "point reflection", "Orientation is reversed"),
        (".36 .48; .48 .64", "projection", "onto the line through (0.6, 0.8)"),
        ("1 0; 2 0", "oblique projection", "along the y axis"),
        ("1 0; 3 1", "shear", "It is defective: with only 1 independent eigenvector"),
        ("2 1; 1 2", "stretch", "by 3 and 1, along perpendicular axes"),
        ("2 0; 0 -1", "stretch and reflection", "Reflect: y becomes -y"),
        ("2 1; 0 1", "stretch and shear", "not a perpendicular one"),
        ("0 -4; 1 0", "stretch and rotation", "along ellipses"),
        (".1 .2 .3; .4 .5 .6; .7 .8 .9", "collapse", "Determinant: 0 Volumes collapse"),
        ("1 0; 0 1; 0 0", "rectangular", "they fill the xy plane"),
        ("0 i; i 0", "unitary", "its phase moves by 90°"),
        ("1e-200 0; 0 3e-200", "stretch", "about 1e-400"),
        ("1 0; 0 1e-20", "stretch", "Condition number: 1e+20"),
        ("1000000000 999999999; 1000000001 1000000000", "stretch and rotation", "number: 4e+18"),
        (np.eye(40)[::-1], "rotation", "Orientation is preserved"),
        (np.float32([[0.6, -0.8], [0.8, 0.6]]), "rotation", "53.13° anticlockwise"),
    ],
)
def test_maps_are_named(matrix, kind, words):
    explanation = el.explain(matrix)
    assert explanation.kind == kind
    assert words in said(explanation)
    assert_allclose(product(explanation.steps), explanation.matrix, atol=1e-6, rtol=1e-12)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=3), elements=st.integers(-2, 2)))
def test_the_steps_multiply_to_the_matrix_and_the_angles_to_the_steps(matrix):
    explanation = el.explain(matrix)
    assert_allclose(product(explanation.steps), matrix, atol=1e-13)
    for step in explanation.steps:
        if step.kind == "rotate":
            assert_allclose(step.partway(1), step.matrix, atol=1e-12)
    determinant = round(np.linalg.det(matrix)) if len(matrix) == len(matrix.T) else None
    assert explanation.determinant == determinant
    assert ("Reflect:" in said(explanation)) == ((determinant or 0) < 0)
    assert explanation.rank == np.linalg.matrix_rank(matrix)


@pytest.mark.parametrize("angle", [1e-6, 40, 135, 179.999999, 180])
def test_a_planted_axis_and_angle_are_found(angle):
    axis = np.array([2, -3, 6]) / 7
    last = el.explain(Rotation.from_rotvec(axis * angle, degrees=True).as_matrix()).steps[-1]
    assert_allclose(last.angle, angle, rtol=1e-7)
    assert_allclose(last.axis, axis, atol=1e-7)


@pytest.mark.parametrize("shape", [(5, 5), (4, 9), (70, 70)])
@pytest.mark.parametrize("unit", [0, 1j])
def test_larger_and_complex_matrices(shape, unit):
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    matrix = real + unit * imaginary
    explanation = el.explain(matrix)
    assert_allclose(product(explanation.steps), matrix, atol=1e-9)
    assert_allclose(explanation.condition, np.linalg.cond(matrix))
    assert len(str(explanation).splitlines()) < 50
    if shape[0] == shape[1]:
        assert_allclose(explanation.determinant, np.linalg.det(matrix))


@pytest.mark.parametrize("angle", [-70, 20])
def test_data_is_white_data_stretched_and_rotated(angle):
    cloud = np.random.default_rng(0).standard_normal((200, 2))
    white = np.linalg.qr(cloud - cloud.mean(axis=0)).Q * 199**0.5
    turn = Rotation.from_euler("z", angle, degrees=True).as_matrix()[:2, :2]
    rows = white * [3, 0.5] @ turn.T + [10, -4]
    explanation = el.explain(rows)
    assert_allclose(explanation.steps[1].angle, angle)
    assert_allclose(explanation.matrix, turn * [3, 0.5])
    assert_allclose(explanation.sample.white, white, atol=1e-12)
    assert el.explain(rows, data=False).kind == "rectangular"


def test_the_last_panel_shows_the_image_of_the_circle():
    matrix = np.array([[1, 2], [3, 4]])
    axes = el.explain(matrix).plot().axes
    assert len(axes) == 5
    labels = [label.get_text() for label in axes[-1].get_xticklabels()]
    ellipse = axes[-1].patches[0].get_xy() * 5 / axes[-1].get_xticks()[labels.index("5")]
    assert_allclose(np.linalg.norm(np.linalg.solve(matrix, ellipse.T), axis=0), 1)


def test_small_eigenvalues_beside_a_huge_one_are_told_apart():
    assert "1: the y axis stays as it is" in repr(el.explain("1e20 0 0; 0 1 0; 0 0 2"))
