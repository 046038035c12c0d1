"""`eigenlens modes`, as a traffic analyst runs it."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import EXAMPLES


@pytest.fixture
def traffic(command):
    shutil.copy(EXAMPLES / "simulated_traffic.csv", "traffic.csv")
    return pl.read_csv("traffic.csv")


def test_the_exports_hold_the_readings_and_the_svd_of_the_filled_table(command, traffic):
    found = command.json(
        "modes traffic.csv -k 3 --filled f.csv --time-profiles t.parquet --place-profiles p.xlsx"
    )
    filled = pl.read_csv("f.csv")
    kept = filled.filter(~pl.col("filled")).drop("filled")
    assert kept.rows() == sorted(traffic.select(kept.columns).rows())
    assert found["n_missing"] == filled["filled"].sum() == 21 * 24 * 12 - len(traffic)

    U, s, Vh = np.linalg.svd(filled["vehicles"].to_numpy().reshape(-1, 12), full_matrices=False)
    np.testing.assert_allclose(found["strengths"], s[:3])
    times, places = pl.read_parquet("t.parquet"), pl.read_excel("p.xlsx")
    assert places.columns[:3] == ["sensor", "lon", "lat"]
    layers = (times[:, 1:].to_numpy() * s[:3]) @ places[:, 3:].to_numpy().T
    np.testing.assert_allclose(layers, (U[:, :3] * s[:3]) @ Vh[:3], atol=1e-5)


def test_the_planted_incidents_are_listed_first(command, traffic):
    text = command.text("modes traffic.csv --robust --anomalies a.csv")
    worst = pl.read_csv("a.csv").head(2).select("place", pl.col("time").str.head(10)).rows()
    assert set(worst) == {("River Bridge", "2024-05-15"), ("Stadium Ave", "2024-05-18")}
    assert "River Bridge" in text


def test_options_settle_an_untidy_file(command):
    rows = [
        f"0{day}/02/2024;{hour}:0{day};{end};x;{day * hour},5;1"
        for day in (1, 2, 3)
        for hour in (8, 9)
        for end in "aab"
    ]
    Path("t.csv").write_text("\n".join(["day;clock;a;b;n;m", *rows]))
    line = "modes t.csv -k 1 --time day,clock --place a,b --value n --every 1h --aggregate sum"
    assert "--date-order" in command.refusal(line)
    found = command.json(line + " --date-order dmy --time-zone Europe/Paris")
    assert found["times"][:3] == [f"2024-02-0{t}:00+01:00" for t in ("1 08", "1 09", "2 08")]
    assert (found["places"], found["n_merged"]) == (["a / x", "b / x"], 6)
    assert found["place_profiles"] == [[pytest.approx(2 / 5**0.5)], [pytest.approx(1 / 5**0.5)]]
    assert "taking the sum" in command.notices


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--filled traffic.csv", "also an input"),
        ("--filled f.csv --time-profiles f.csv", "two outputs"),
        ("--filled f.csv --report r.pdf", ".html"),
        ("--filled f.npy", ".parquet"),
        ("--anomalies a.csv", "--robust"),
        ("--place sensors", "is it 'sensor'"),
    ],
)
def test_refusals(command, traffic, options, remedy):
    assert remedy in command.refusal(f"modes traffic.csv {options}")


def test_a_netcdf_field_with_land(command):
    xr = pytest.importorskip("xarray")
    values = np.random.default_rng(0).standard_normal((20, 3, 4))
    values[:, 0, 0] = np.nan
    field = xr.DataArray(values, {"time": range(20), "lat": [0, 30, 60], "lon": range(4)})
    field.to_netcdf("f.nc", engine="scipy")
    found = command.json("modes f.nc -k 2 --center --coslat --place-profiles p.csv")
    ocean = (field * np.cos(np.radians(field.lat)) ** 0.5).data.reshape(20, -1)[:, 1:]
    np.testing.assert_allclose(found["strengths"], np.linalg.svd(ocean - ocean.mean(0))[1][:2])
    assert (found["places"][0], found["place_profiles"][0]) == ("lat=0 lon=0", [None, None])
    assert pl.read_csv("p.csv").columns == ["lat", "lon", "mode1", "mode2"]
    assert "--every" in command.refusal("modes f.nc --every 1d")
