"""Saved models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from truth import noise

import eigenlens as el

TESTS = Path(__file__).parents[1]
FRAME = pd.DataFrame(noise(0, 30, 3), columns=["温度", "=1+1", "c d"])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FRAME, {"k": 2, "scale": True, "whiten": True}),
        (FRAME, {"whiten": "zca", "weights": np.arange(30)}),
        (FRAME, {"k": "auto"}),
        (noise(0, 9, 4) + 1j * noise(1, 9, 4), {}),
        (np.arange(60).reshape(20, 3) ** 2 % 17 + 1_700_000_000_000_000_000, {}),
        (noise(0, 9, 4) * 1e200, {}),
    ],
)
def test_a_loaded_model_is_the_saved_one(tmp_path, data, options):
    model = el.pca(data, **options)
    model.save(tmp_path / "model")
    loaded = el.load(tmp_path / "model")
    for name in model.__dataclass_fields__:
        assert_array_equal(getattr(loaded, name), getattr(model, name))
    assert_array_equal(loaded.transform(data), model.transform(data))


def test_version_1_still_opens():
    model = el.load(TESTS / "data" / "usarrests-v1.npz")
    assert model.columns == ("Murder", "Assault", "UrbanPop", "Rape")
    assert (model.n_rows, model.whiten, model.accuracy.solver) == (50, False, "lapack")
    # From R's prcomp, scaled: the variances and Alabama's scores.
    assert_allclose(model.variances, [2.48024157914949, 0.989765152539841])
    assert_allclose(
        np.abs(model.transform([[13.2, 236, 58, 21.2]])), [[0.9756604, 1.1220012]], 1e-6
    )


def test_a_robust_model_with_gaps_still_opens():
    model = el.load(TESTS / "data" / "usarrests-robust-gaps-v1.npz")
    assert (model.n_missing, model.gaps.rank, model.gaps.n_empty_rows) == (7, 2, 1)
    rows = [[13.2, np.nan, 58, 21.2], [1, 330, 40, 5]]
    found = model.outliers(rows)
    assert_allclose(model.impute(rows)[0, 1], 228.469465665, 1e-8)
    assert_allclose(
        model.transform(rows), [[0.900777094, -1.20686053], [-1.259387874, -1.679673603]], 1e-8
    )
    assert_allclose(
        [found.score_distance, found.orthogonal_distance],
        [[1.325646235, 1.846513193], [0.532050456, 2.811862553]],
        1e-8,
    )
    assert_allclose([found.score_limit, found.orthogonal_limit], [3.175711618, 1.699685695], 1e-8)


def test_version_2_still_opens():
    model, row = el.load(TESTS / "data" / "usarrests-log-pareto-v2.npz"), [13.2, np.nan, 58, 21.2]
    assert (model.preprocess, model.scaling, model.n_missing) == (("log",), "pareto", 18)
    assert_allclose(model.impute(row), [13.2, 219.369510172, 58, 21.2], 1e-8)
    assert_allclose(model.transform(row), [0.887624659, -0.510135024], 1e-8)


def test_one_row_may_come_alone():
    model, row = el.pca(FRAME), FRAME.iloc[4]
    scores = model.transform(FRAME).iloc[4]
    pd.testing.assert_series_equal(model.transform(row[::-1]), scores)
    assert_allclose(model.transform(X=row.to_numpy()), scores.to_numpy(), strict=True)
    assert_allclose(model.inverse_transform(scores.tolist()), row.to_numpy(), strict=True)


def rewritten(path, **changes):
    with np.load(path) as archive:
        entries = {**archive, **changes}
    np.savez(path, **{name: value for name, value in entries.items() if value is not None})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "truncated"),
        (lambda path: path.write_bytes(b""), "not an eigenlens model"),
        (lambda path: path.write_text("a,b\n1,2\n"), "not an eigenlens model"),
        (lambda path: np.savez(path, x=[1]), "not an eigenlens model"),
        (lambda path: rewritten(path, version=3), "version 3.*upgrade"),
        (lambda path: rewritten(path, mean=None), "damaged"),
        (lambda path: rewritten(path, components=np.ones((2, 9))), "components"),
        (lambda path: rewritten(path, columns=np.array([{}, {}, {}])), "damaged"),
        (lambda path: path.unlink(), "cannot read"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, damage, message):
    el.pca(FRAME).save(path := tmp_path / "model.npz")
    damage(path)
    with pytest.raises(el.InputError, match=message):
        el.load(path)


def test_a_flipped_byte_is_an_error_or_harmless(tmp_path):
    model = el.pca(FRAME)
    model.save(path := tmp_path / "model.npz")
    whole = path.read_bytes()
    for place in range(0, len(whole), 13):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = el.load(path)
        except el.EigenlensError:
            continue
        assert_array_equal(loaded.transform(FRAME), model.transform(FRAME))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_text("old")

    def interrupt(handle, **_):
        handle.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupt)
    with pytest.raises(KeyboardInterrupt):
        el.pca(FRAME).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
