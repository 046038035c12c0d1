"""Write simulated_plant_normal.csv and simulated_plant_new.csv: a made-up cooling loop.

In the new file `outlet_temp` drifts upwards from row 81 to row 130, and the load is extreme in rows
161 to 166.
"""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

NORMAL, NEW = 300, 200
# Mean, the effects of the load and of the weather, noise, and decimals.
SENSORS = {
    "flow": (120, 9, 0, 1.5, 1),
    "pressure": (4.2, 0.3, -0.05, 0.06, 2),
    "pump_current": (31, 2.4, 0.3, 0.45, 1),
    "vibration": (2.8, 0.25, 0, 0.07, 2),
    "inlet_temp": (18, 0.2, 2, 0.3, 1),
    "outlet_temp": (33, 1.6, 1.8, 0.35, 1),
    "bearing_temp": (52, 2.5, 1.2, 0.6, 1),
    "fan_speed": (860, 25, 60, 12, 0),
}


def main() -> None:
    random = np.random.default_rng(2)
    causes = random.normal(size=(NORMAL + NEW, 2))
    for row in range(1, len(causes)):
        causes[row] = 0.6 * causes[row - 1] + 0.8 * causes[row]
    causes[NORMAL + 160 : NORMAL + 166, 0] = 4.5
    columns = {
        name: mean + causes @ effects + random.normal(0, noise, len(causes))
        for name, (mean, *effects, noise, _) in SENSORS.items()
    }
    columns["outlet_temp"][NORMAL + 80 : NORMAL + 130] += np.linspace(0.5, 4, 50)
    for part, rows in {"normal": range(NORMAL), "new": range(NORMAL, NORMAL + NEW)}.items():
        with Path(__file__).with_name(f"simulated_plant_{part}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["time", *SENSORS])
            for row in rows:
                cells = (f"{columns[name][row]:.{SENSORS[name][-1]}f}" for name in SENSORS)
                time = datetime(2024, 3, 4) + timedelta(minutes=10 * row)
                writer.writerow([f"{time:%Y-%m-%d %H:%M}", *cells])


if __name__ == "__main__":
    main()
