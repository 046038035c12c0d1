"""What a reader can find and select: rows, variables or places, with their names and groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.report.palette import COLOURS, FAINT, MARKERS, MUTED
from eigenlens.wording import counted, shortened_apart

_MOST_KEYS = 20  # A longer legend would take more room than its figure.


@dataclass(frozen=True, eq=False)
class Names:
    """Text for each position, made on demand, since a figure shows few of a million names."""

    count: int
    at: Callable[[Sequence[int]], list[str]]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Names:
        return cls(len(texts), lambda positions: [texts[each] for each in positions])


class Key(NamedTuple):
    """An entry in a legend of groups."""

    name: str
    colour: str
    marker: str = "circle"
    is_level: bool = False  # One category, and not the rows that are left over.


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column of labels. `codes` has each item's place in `levels`, or -1 without a label."""

    name: str
    levels: Sequence[str]
    codes: np.ndarray

    @cached_property
    def legend(self) -> tuple[list[Key], np.ndarray]:
        """The groups that can be told apart, which are the largest, and each item's key."""
        sizes = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        count = len(sizes) if len(sizes) <= _MOST_KEYS else len(COLOURS) - 1
        shown = np.sort(np.argsort(-sizes, kind="stable")[:count])
        keys = [
            Key(name, COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)], is_level=True)
            for place, name in enumerate(shortened_apart([self.levels[code] for code in shown], 22))
        ]
        key_of_code = np.full(len(sizes) + 1, count)
        key_of_code[shown] = range(count)
        if count < len(sizes):
            keys.append(Key(counted(len(sizes) - count, "other"), FAINT))
        if (self.codes < 0).any():
            key_of_code[-1] = len(keys)
            keys.append(Key("not given", MUTED, "star"))
        return keys, key_of_code[self.codes]


class Flag(NamedTuple):
    name: str
    mask: np.ndarray

    @classmethod
    def if_any(cls, name: str, mask: np.ndarray | None) -> Flag | None:
        return cls(name, mask) if mask is not None and mask.any() else None


@dataclass(frozen=True, eq=False)
class Items:
    """Marks and tables of the same `Items` are linked: what is selected in one shows in all.

    Attributes:
        noun: What one of them is called.
        groupings: What their points can be coloured by.
        coloured_by: The one of `groupings` to start with, and to print.
        hollow: Those to draw as outlines.
        crossed: Those to draw as crosses.
        priority: A page that cannot hold them all keeps the highest, and an even sample.
    """

    noun: str
    names: Names
    groupings: Sequence[Grouping] = ()
    coloured_by: Grouping | None = None
    hollow: Flag | None = None
    crossed: Flag | None = None
    priority: np.ndarray | None = None
