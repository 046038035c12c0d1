"""Analyses to draw and to export."""

from pathlib import Path

import numpy as np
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
