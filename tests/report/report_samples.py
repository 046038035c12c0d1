"""Analyses to draw and to export."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import eigenlens as el

EXAMPLES = Path(__file__).parents[2] / "examples"
ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "$x$", "$\\nosuch{$", "_Größe é", "<r>'\"&</r>"]


def planted(rows, columns, rank=2):
    random = np.random.default_rng(0)
    signal = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
    return signal + 0.5 * random.normal(size=(rows, columns))


def arrests(**options):
    return el.analyze(EXAMPLES / "usarrests.csv", scale=True, **options)


def oddly_named(names=ODD_NAMES):
    """The names serve as variables, groups and ids."""
    table = pl.DataFrame(planted(5 * len(names), len(names)), schema=names)
    return el.analyze(table, scale=True, group=names * 5, id=names * 5)


AWKWARD = {
    "one column": lambda: el.analyze(planted(20, 1), group=["a", "b"] * 10, rotate="varimax"),
    "two rows": lambda: el.analyze(planted(2, 5)),
    "one component kept": lambda: el.analyze(planted(20, 2), 1),
    "rank one": lambda: el.analyze(np.outer(range(12), [1, 2, 0]), group=["a", "b"] * 6),
    "many groups": lambda: el.analyze(planted(90, 2), group=np.arange(90) % 45),
    "lone and missing labels": lambda: el.analyze(planted(9, 2), group=["a"] * 6 + ["b", "", None]),
    "no labels at all": lambda: el.analyze(planted(9, 2), group=[None] * 9),
    "weightless group": lambda: el.analyze(planted(8, 2), group=[0, 1] * 4, weights=[0, 1] * 4),
    "huge values": lambda: el.analyze(planted(12, 2) * 1e200, group=["a", "b"] * 6),
}

LONG_NAMES = [f"Concentration of compound {number} in the upper soil layer" for number in range(10)]
IS_IDLE = "() => document.body.ariaBusy === 'false'"
# Scrolls to a figure, and gives the place in the window of two values in its first panel.
PLACE_OF = """(plot, [x, y]) => {
  const area = plot.querySelector(".nsewdrag");
  area.scrollIntoView({ block: "center" });
  const { left, bottom, width, height } = area.getBoundingClientRect();
  const share = (value, { range: [low, high], type }) =>
    ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
  const { xaxis, yaxis } = plot.layout;
  return [left + width * share(x, xaxis), bottom - height * share(y, yaxis)];
}"""


def survey():
    """Odd names in every role, two group columns, and a wrong value of "$x$" in row 40."""
    values = planted(60, len(ODD_NAMES) + len(LONG_NAMES), rank=3)
    values[40, 2] += 7
    table = pd.DataFrame(values, columns=[*ODD_NAMES, *LONG_NAMES])
    table = table.assign(kind=ODD_NAMES * 10, site=["north"] * 30 + ["south"] * 30)
    ids = [*ODD_NAMES, *(f"{1 + row / 80:g}" for row in range(len(ODD_NAMES), 60))]
    return el.analyze(table, 3, id=ids, group="kind", supplementary="site")


def two_faults():
    """A short fault in column 6 from row 100, and a long, larger one in column 2 from row 300."""
    values = planted(1300, 8)
    values[600:630, 5] += 6
    values[800:, 1] += 12
    return el.monitor(values[:500], 2).check(values[500:])


def counted_places():
    days = pd.date_range("2024-01-01", periods=40)
    return el.modes(pd.DataFrame(20 + planted(40, len(ODD_NAMES)), days, ODD_NAMES), 2)
