"""The leading EOFs of an ocean field, weighted by area, beside xeofs."""

from functools import partial

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel

MODES, PLANTED = 10, 60


def _ocean(months: int, step: float):
    """Float32 temperatures of waves whose strengths fall off slowly, with a third of it land."""
    import xarray as xr

    rng = np.random.default_rng(0)
    lat, lon = np.arange(-90 + step / 2, 90, step), np.arange(0, 360, step)
    north, east = np.meshgrid(np.radians(lat), np.radians(lon), indexing="ij")
    waves = [
        np.cos(rng.integers(1, 9) * east + rng.uniform(0, 7))
        * np.cos(rng.integers(1, 9) * north + rng.uniform(0, 7))
        for _ in range(PLANTED)
    ]
    series = rng.standard_normal((months, PLANTED)) / np.arange(1, PLANTED + 1) ** 0.7
    values = np.tensordot(series, waves, 1) + 275 + 25 * np.cos(north)
    values += 0.2 * rng.standard_normal(values.shape, np.float32)
    values[:, np.sin(2 * east) * np.cos(3 * north) > 0.2] = np.nan
    time = np.arange(months).astype("M8[M]").astype("M8[ns]")
    return xr.DataArray(values.astype(np.float32), {"time": time, "lat": lat, "lon": lon})


def _contest(months: int, step: float, is_lazy: bool = False) -> Contest:
    from xeofs.single import EOF

    field = _ocean(months, step)
    matrix = field.astype(float) * np.cos(np.radians(field.lat)) ** 0.5
    matrix = matrix.stack(cell=("lat", "lon")).dropna("cell").to_numpy()
    matrix = matrix - matrix.mean(axis=0)
    truth = np.linalg.eigvalsh(matrix @ matrix.T)[::-1][:MODES] ** 0.5
    field = field.chunk(time=months // 8) if is_lazy else field

    def ours():
        md = el.modes(field, MODES, center=True, coslat=True)
        return md.strengths, md.place_profiles, md.time_profiles

    def peer():
        model = EOF(n_modes=MODES, use_coslat=True, random_state=0).fit(field, "time")
        return model.singular_values().to_numpy(), model.components(), model.scores()

    return Contest(ours, peer, lambda found: np.abs(found[0] / truth - 1).max())


DUELS = {
    "climate-small": Duel(
        "480 months x 5° ocean, k = 10", "xeofs", partial(_contest, 480, 5), target=2
    ),
    "climate-large": Duel(
        "720 months x 1° ocean, k = 10", "xeofs", partial(_contest, 720, 1), target=2
    ),
    "climate-dask": Duel(
        "720 months x 2° ocean under Dask, k = 10", "xeofs", partial(_contest, 720, 2, True), 2
    ),
}
