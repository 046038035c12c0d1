"""Counts, shares and names, as they appear in sentences and labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

# Control characters, and the marks that reorder what follows them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def counted(count: int, noun: str) -> str:
    """Such as "1 row" and "1,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """To a tenth, but never rounded to all or nothing."""
    if 1e-12 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-13 else f"{share:.1%}"


def signed(number: float, form: str = ".2f") -> str:
    """With a true minus sign, and none before zero."""
    return re.sub("^-", "−", format(number, f"z{form}"))


def shortened(name: str, limit: int = 40) -> str:
    """A name on one short line. Both ends stay, since long names often differ only at one."""
    name = _INVISIBLE.sub(" ", name)
    tail = limit // 3
    return name if len(name) <= limit else f"{name[: limit - tail - 1]}…{name[-tail:]}"


def shortened_apart(names: Sequence[str], limit: int = 40) -> list[str]:
    """Names shortened so that those which differ still do: their common start gives way."""
    short = {name: shortened(name, limit) for name in names}
    alike = defaultdict(list)
    for name, label in short.items():
        alike[label].append(name)
    for clashing in (each for each in alike.values() if len(each) > 1):
        head = limit // 4
        same = takewhile(lambda letters: len(set(letters)) == 1, zip(*clashing, strict=False))
        start = len(list(same)) - head  # What leads up to the difference stays.
        if start > head > 1:
            rests = shortened_apart([name[start:] for name in clashing], limit - head)
            labels = [f"{short[clashing[0]][:head]}…{rest}" for rest in rests]
            short.update(zip(clashing, labels, strict=True))
    uses = Counter(short.values())
    return [short[name] if uses[short[name]] == 1 else _INVISIBLE.sub(" ", name) for name in names]


def gist(name: str) -> str:
    """What is left of a name without its capitals, spaces, underscores and full stops."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_]|\.(?!\d)", "", plain)


def joined(names: Sequence[str], limit: int = 4) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    if len(names) > limit + 1:
        return f"{', '.join(shortened_apart(names[:limit]))} and {len(names) - limit:,} more"
    *others, last = shortened_apart(names)
    return f"{', '.join(others)} and {last}" if others else last


def scaling(scaled: bool) -> str:
    return "scaled to unit variance" if scaled else "not scaled"


def numbered(prefix: str, count: int) -> list[str]:
    """Such as PC1, PC2 and PC3."""
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def by_role(set_aside: dict[str, str]) -> dict[str, list[str]]:
    """The columns that were taken for each thing."""
    groups: dict[str, list[str]] = {}
    for name, taken_for in set_aside.items():
        groups.setdefault(taken_for, []).append(name)
    return groups
