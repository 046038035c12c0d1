"""Write simulated_traffic.csv: hourly vehicle counts at 12 made-up sensors, for three weeks.

Three patterns make the traffic: all-day flow, commuting that runs inwards in the morning and
outwards in the evening, and weekend leisure. Two incidents, two outages and stray gaps are added.
"""

from pathlib import Path

import numpy as np
import polars as pl

# Name, latitude, longitude, and the weights of flow, commuting and leisure.
SENSORS = [
    ("North Rd in", 52.506, -1.902, 900, 0.45, 0.05),
    ("North Rd out", 52.506, -1.896, 880, -0.45, 0.05),
    ("East Way in", 52.484, -1.852, 700, 0.40, 0.00),
    ("East Way out", 52.481, -1.852, 720, -0.40, 0.00),
    ("South Rd in", 52.455, -1.905, 820, 0.50, 0.10),
    ("South Rd out", 52.455, -1.911, 800, -0.50, 0.10),
    ("Ring West", 52.482, -1.935, 1300, 0.05, 0.00),
    ("River Bridge", 52.476, -1.880, 1100, 0.15, 0.10),
    ("High St", 52.481, -1.900, 450, 0.00, 0.60),
    ("Market Sq", 52.477, -1.906, 300, -0.05, 0.90),
    ("Retail Park", 52.463, -1.948, 380, -0.10, 1.20),
    ("Stadium Ave", 52.499, -1.866, 260, 0.10, 0.40),
]


def bump(hours: np.ndarray, peak: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((hours - peak) / width) ** 2)


def main() -> None:
    rng = np.random.default_rng(0)
    times = np.arange("2024-05-06", "2024-05-27", dtype="M8[h]")  # From a Monday.
    day, hour = np.divmod(np.arange(len(times)), 24)
    is_workday = day % 7 < 5
    morning, evening = bump(hour, 8, 1.2) * is_workday, bump(hour, 17, 1.5) * is_workday
    flow = 0.06 + 0.55 * bump(hour, 13.5, 4.2) + 0.55 * (morning + evening)
    leisure = bump(hour, 14, 2.8) * ~is_workday
    names, latitude, longitude, size, inwards, shops = map(np.array, zip(*SENSORS, strict=True))
    rates = size * (flow[:, None] + np.outer(morning - evening, inwards) + np.outer(leisure, shops))

    column = {name: index for index, name in enumerate(names)}
    rates[(day == 9) & (hour >= 7) & (hour < 11), column["River Bridge"]] *= 0.15  # A crash.
    rates[(day == 12) & (hour >= 18) & (hour < 21), column["Stadium Ave"]] += 800  # A concert.
    is_read = rng.random(rates.shape) > 0.02
    is_read[(day == 3) | (day == 4), column["East Way in"]] = False  # One sensor fails.
    is_read[day == 15] = False  # The whole network does.

    when, where = np.nonzero(is_read)
    table = {
        "time": np.char.replace(np.datetime_as_string(times, "m"), "T", " ")[when],
        "sensor": names[where],
        "lat": latitude[where],
        "lon": longitude[where],
        "vehicles": rng.poisson(rates)[is_read],
    }
    pl.DataFrame(table).write_csv(Path(__file__).with_name("simulated_traffic.csv"))


if __name__ == "__main__":
    main()
