"""Gridded fields, against LAPACK on the weighted ocean cells."""

import sys

import numpy as np
import polars as pl
import pytest
from planted_modes import drifting, low_rank, scattered

import eigenlens as el
from eigenlens.cli import main

xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")

LAT, LON = np.linspace(90, -60, 6), np.arange(8) * 45.0
LAND = scattered(0, (6, 8), 0.3)
ORDERS = [("time", "lat", "lon"), ("lon", "time", "lat"), ("lat", "lon", "time")]


@pytest.fixture(scope="module")
def sst():
    cells = low_rank(0, 60, 48, [90, 50, 20])[0] + 0.05 * drifting(1, (60, 48), 0) + 280
    time = np.arange(60).astype("M8[M]").astype("M8[ns]")
    values = np.where(LAND, np.nan, cells.reshape(60, 6, 8))
    return xr.DataArray(values, {"time": time, "lat": LAT, "lon": LON}, name="sst")


def exact(field, weights=1):
    ocean = ((field - field.mean("time")) * weights).to_numpy()[:, ~LAND]
    return np.linalg.svd(ocean, full_matrices=False)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("chunks", [None, {"time": 25, "lat": 4}])
def test_eofs_are_the_svd_of_the_weighted_ocean(sst, order, chunks):
    U, s, Vh = exact(sst, np.cos(np.radians(sst.lat)) ** 0.5)
    given = sst.transpose(*order).chunk(chunks) if chunks else sst.transpose(*order)
    md = el.modes(given, center=True, coslat=True)
    assert (md.k, md.n_missing) == (3, 0)
    np.testing.assert_allclose(md.strengths, s[:3], rtol=1e-9)
    np.testing.assert_allclose(md.sampling_errors, s[:3] ** 2 / np.sum(s**2) * (2 / 60) ** 0.5)
    maps = md.place_profiles.transpose("mode", "lat", "lon").to_numpy()
    assert np.isnan(maps[:, LAND]).all()
    np.testing.assert_allclose(np.abs(maps[:, ~LAND]), np.abs(Vh[:3]), atol=1e-7)
    np.testing.assert_allclose(np.abs(md.time_profiles), np.abs(U[:, :3]), atol=1e-7)
    assert md.time_profiles.time.equals(sst.time)
    assert (md.filled.chunks is None) == (md.reconstruct().chunks is None) == (chunks is None)
    xr.testing.assert_identical(md.filled.compute(), given.compute())
    xr.testing.assert_allclose(md.reconstruct(), given, atol=0.3)  # At the pole too.


def test_a_bare_array_has_its_times_first(sst):
    md = el.modes(sst.to_numpy(), 3, center=True)
    np.testing.assert_allclose(md.strengths, exact(sst)[1][:3])
    assert (md.place_profiles.shape, md.filled.shape) == ((6, 8, 3), sst.shape)
    np.testing.assert_allclose(md.transform(sst.to_numpy()[:5]), md.time_profiles[:5])
    with pytest.raises(el.InputError, match="8 x 6 places"):
        md.transform(sst.to_numpy().mT)
    with pytest.raises(el.InputError, match="latitude"):
        el.modes(sst.to_numpy(), coslat=True)


def test_a_matrix_under_dask_is_a_field_of_one_dimension(sst):
    md = el.modes(sst.fillna(-999).chunk(time=25).data.reshape(60, -1), 3, center=True, na=-999)
    np.testing.assert_allclose(md.strengths, exact(sst)[1][:3])
    assert (md.place_profiles.shape, md.filled.numblocks) == ((48, 3), (3, 1))


@pytest.mark.parametrize("k", [3, "auto"])
def test_a_large_float32_field_is_read_a_chunk_at_a_time(sst, k, monkeypatch):
    monkeypatch.setattr("eigenlens.tables.field_chunks._MOST_TRANSPOSED", 0)
    single = sst[:20].astype(np.float32)
    md, (U, s, Vh) = el.modes(single.chunk(time=7), k, center=True), exact(single.astype(float))
    np.testing.assert_allclose(md.strengths, s[:3], rtol=1e-5)
    anomalies = (md.reconstruct() - md.mean).to_numpy()[:, ~LAND]
    np.testing.assert_allclose(anomalies, U[:, :3] * s[:3] @ Vh[:3], atol=1e-3)


def test_clouds_are_imputed_and_land_is_not(sst):
    clouds = scattered(2, sst.shape, 0.1)
    md = el.modes(sst.where(~clouds).chunk(time=30), 3, center=True)
    assert md.n_missing == np.sum(clouds & ~LAND)
    xr.testing.assert_allclose(md.filled, sst, atol=0.4)


def test_new_data_is_matched_by_coordinate(sst):
    md = el.modes(sst, 3, center=True, scale=True, coslat=True)
    turned = sst.sortby("lat").roll(lon=3, roll_coords=True).transpose("lon", "lat", "time")
    turned = turned.assign_coords(lat=turned.lat.astype(np.float32))
    xr.testing.assert_allclose(md.transform(turned), md.time_profiles)
    np.testing.assert_allclose(md.transform(turned.isel(time=7))[0], md.time_profiles[7])
    cloudy = sst.where(~scattered(3, sst.shape, 0.2))
    xr.testing.assert_allclose(md.transform(cloudy), md.time_profiles, atol=0.03)
    with pytest.raises(el.InputError, match=r"lack: .lat=-29 lon=0"):
        md.transform(sst.assign_coords(lat=LAT + 1))
    with pytest.raises(el.InputError, match="lacks places that the modes have"):
        md.transform(sst.isel(lat=slice(2, None)))


def test_varimax_parts_two_regions_and_keeps_the_sum(sst):
    regions = np.zeros((2, 6, 8))
    regions[0, :3], regions[1, 3:] = 1, 1
    series = drifting(0, (60, 2), 0) @ [[1, 0.1], [0.1, 1]]
    md = el.modes(sst.copy(data=np.tensordot(series, regions, 1)), 2, center=True)
    rotated = md.varimax()
    weights = (rotated.place_profiles**2).isel(lat=slice(3)).sum(["lat", "lon"])
    np.testing.assert_allclose(sorted(weights), [0, 1], atol=0.03)
    xr.testing.assert_allclose(rotated.reconstruct(), md.reconstruct())
    assert rotated.energy.sum() == pytest.approx(md.energy.sum())


def test_stations_and_curvilinear_grids(sst):
    md = el.modes(sst, 2, coslat=True)
    north, east = xr.broadcast(sst.lat, sst.lon)
    coords = {"nav_lat": (("y", "x"), north.data), "nav_lon": (("y", "x"), east.data)}
    curved = xr.DataArray(sst.data, coords, ("t", "y", "x"))
    for field in (sst.stack(cell=("lat", "lon")).T, curved):
        other = el.modes(field, 2, coslat=True)
        np.testing.assert_allclose(other.strengths, md.strengths)
        backwards = field.isel({other.place_profiles.dims[0]: slice(None, None, -1)})
        np.testing.assert_allclose(other.transform(backwards), md.time_profiles, atol=1e-9)


def test_a_map_has_east_across_and_north_up(sst):
    md = el.modes(sst.transpose("lon", "lat", "time"), 1)
    east, north, cells = md.grid.raster(md.fit.place_profiles[:, 0])
    assert (east.tolist(), north.tolist()) == (LON.tolist(), sorted(LAT))
    np.testing.assert_array_equal(cells, md.place_profiles.sel(mode=1).sortby("lat").T)


@pytest.mark.parametrize("lazy", [False, True])
def test_pca_of_a_field_matches_by_coordinate_after_saving(sst, lazy, tmp_path):
    given = sst.transpose("lat", "time", "lon")
    el.pca(given.chunk(time=25) if lazy else given, 3).save(tmp_path / "m.npz")
    model, (U, s, _) = el.load(tmp_path / "m.npz"), exact(sst)
    np.testing.assert_allclose(model.singular_values, s[:3])
    assert np.array_equal(model.patterns.isnull().all("component"), LAND)
    turned = sst.sortby("lat")
    scores = model.transform(turned.chunk(time=25) if lazy else turned)
    assert scores.time.equals(sst.time)
    np.testing.assert_allclose(np.abs(scores), np.abs(U[:, :3] * s[:3]), atol=1e-6)
    xr.testing.assert_allclose(model.inverse_transform(scores), given, atol=0.3)
    with pytest.raises(el.InputError, match="lat=90"):
        model.transform(sst.isel(lat=slice(1, None)))


@pytest.fixture(params=["NETCDF3_64BIT", "NETCDF4"])
def stored(sst, request, tmp_path):
    if request.param == "NETCDF4":
        pytest.importorskip("netCDF4")
    packing = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 280, "_FillValue": -32767}
    both = xr.Dataset({"sst": sst, "ice": sst * 0, "area": sst.lat * sst.lon})
    both.to_netcdf(tmp_path / "f.nc", format=request.param, encoding={"sst": packing})
    return tmp_path / "f.nc"


def test_a_netcdf_file(sst, stored, tmp_path):
    md = el.modes(stored, 3, key="sst", center=True)
    np.testing.assert_allclose(md.strengths, exact(sst)[1][:3], rtol=1e-4)
    assert md.time_profiles.time.equals(sst.time)
    md.write_place_profiles(tmp_path / "eofs.nc")
    xr.testing.assert_equal(xr.load_dataarray(tmp_path / "eofs.nc"), md.place_profiles)
    with pytest.raises(el.InputError, match="also an input"):
        md.write_filled(stored)
    for key in (None, "sea"):
        with pytest.raises(el.InputError, match=r"among 'sst', 'ice'.*key"):
            el.modes(stored, key=key)


@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_file_that_was_cut_short_is_refused(stored, kept):
    stored.write_bytes(stored.read_bytes()[: int(kept * stored.stat().st_size)])
    with pytest.raises(el.InputError, match="damaged"):
        el.modes(stored, key="ice")


@pytest.mark.parametrize("options", [[], ["--whiten"], ["--rotate", "varimax"]])
def test_scores_are_written_with_their_times(sst, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sst.to_netcdf("sst.nc")
    main(["pca", "sst.nc", "-k", "2", "--scores", "scores.parquet", *options])
    np.testing.assert_array_equal(pl.read_parquet("scores.parquet")["time"], sst.time)


def test_an_analysis_names_its_rows_by_their_times(sst):
    assert "1970-02-01" in str(el.analyze(sst, 2).scores)


def test_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(el.InputError, match=r"eigenlens\[xarray\]"):
        el.modes("f.nc")
