"""Write simulated_lab.xlsx: a made-up field trial, laid out as a laboratory would save it."""

from datetime import date, datetime
from pathlib import Path

import numpy as np
import xlsxwriter

PLOTS = 16
# Each treatment's mean on two hidden factors: organic matter and liming.
TREATMENTS = {"Control": (-1.5, -0.9), "Compost": (2.1, -0.5), "Lime": (-0.6, 1.7)}
# Mean, standard deviation, loadings on the two factors, and decimals.
MEASUREMENTS = {
    "pH": (6.3, 0.45, 0.1, 0.9, 2),
    "Calcium": (1900, 380, 0.3, 0.85, 0),
    "Aluminium": (42, 11, -0.3, -0.75, 1),
    "Carbon": (24, 5, 0.95, 0.0, 1),
    "Nitrogen": (2.1, 0.4, 0.85, -0.25, 2),
    "Phosphorus": (38, 9, 0.7, 0.4, 1),
    "Moisture": (27, 3.5, 0.6, -0.45, 1),
    "Density": (1.3, 0.09, -0.8, 0.2, 2),
    "Yield": (6.8, 0.9, 0.65, 0.5, 2),
}


def main() -> None:
    random = np.random.default_rng(4)
    treatments = np.repeat(list(TREATMENTS), PLOTS)
    factors = np.array([TREATMENTS[name] for name in treatments])
    factors += random.normal(0, 0.62, factors.shape)
    factors /= factors.std(axis=0)
    with xlsxwriter.Workbook(Path(__file__).with_name("simulated_lab.xlsx")) as book:
        book.set_properties({"created": datetime(2024, 5, 6)})
        sheet, day = book.add_worksheet("Soil"), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.set_column(0, 11, 12)
        sheet.write(0, 0, "Simulated soil trial, not real measurements")
        sheet.write_row(2, 0, ["Sample", "Date", "Treatment", *MEASUREMENTS])
        sheet.write_column(3, 0, [f"S{row + 1:02}" for row in range(len(factors))])
        sheet.write_column(3, 1, [date(2024, 5, 6 + row % 4) for row in range(len(factors))], day)
        sheet.write_column(3, 2, treatments.tolist())
        for column, (mean, spread, *loadings, decimals) in enumerate(MEASUREMENTS.values(), 3):
            standard = factors @ loadings + random.normal(0, 0.4, len(factors))
            sheet.write_column(3, column, np.round(mean + spread * standard, decimals))


if __name__ == "__main__":
    main()
