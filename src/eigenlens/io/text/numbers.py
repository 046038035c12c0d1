"""The ways in which people and spreadsheets spell numbers and gaps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "nil", "missing"}
    | {"\\n", "-", "--", "–", "—", ".", "..", "?"}
)
_LONGEST = 400  # A float64 written out in full has 309 digits before its point.
_CURRENCY = "$€£¥￥₹"
_PLAIN_FORMS = str.maketrans("−–－＋．，％’\u00a0\u202f\u2009", "---+.,%'   ", _CURRENCY)


def _spelling(mark: str, groupers: str) -> re.Pattern[str]:
    # Groups of two before the last group of three are the Indian style.
    grouped = rf"[1-9]\d{{0,2}}(?P<grouper>[{groupers}])(?:\d{{2,3}}(?P=grouper))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?) ?(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)(?:[{mark}](?P<fraction>\d*))?"
        r"(?:[eE](?P<exponent>[+-]?\d+))?(?P<percent> ?%)?"
    )


_SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}
_IN_NO_NUMBER = re.compile("[:/a-df-zA-DF-Z]")
_ROUND_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d\d0")
_CENSORED = re.compile(r"[<>≤≥~≈]=? ?")


def is_gap(cell: str) -> bool:
    """Whether the cell is empty, or says that its value is missing."""
    return cell.lower() in GAPS


def blank_gaps(cells: Iterable[str]) -> list[str]:
    """The cells, with every spelling of a gap made empty."""
    return ["" if cell.lower() in GAPS else cell for cell in cells]


def parse(cell: str, mark: str) -> float | None:
    """The value of a cell whose decimal mark is `mark`: NaN for a gap, None if it is no number."""
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell if mark == "." else cell.replace(",", "."))
        except ValueError:
            pass
    if is_gap(cell):
        return math.nan
    if len(cell) > _LONGEST or _IN_NO_NUMBER.search(cell):
        return None
    text = cell.translate(_PLAIN_FORMS).strip()
    if text.startswith("(") and text.endswith(")"):  # Accountants' negatives.
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    match = _SPELLINGS[mark].fullmatch(text)
    if match is None:
        return None
    whole = match["whole"].replace(match["grouper"] or " ", "")
    # Moving the point in the text gives the very float that "0.123" would; dividing does not.
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    return float(f"{match['sign']}{whole or 0}.{match['fraction'] or 0}e{exponent}")


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not is_gap(cell) and (parse(cell, ".") is not None or parse(cell, ",") is not None)


def is_meant_as_number(cell: str) -> bool:
    """Whether the cell is a number, or a bound such as "<0.5" that stands in for one."""
    bound = _CENSORED.match(cell)
    return is_number(cell[bound.end() :] if bound else cell)


def is_percentage(cell: str) -> bool:
    """Whether the cell carries a percent sign."""
    return "%" in cell or "％" in cell


def grouped_count(cells: Sequence[str]) -> int | None:
    """The place of a cell such as "6.220" among counts such as "612", which may mean 6220.

    What writes whole numbers without decimals would not keep a decimal's last zero; a person may.
    """
    plain = {cell for cell in cells if cell.isdigit()}
    if len(plain) < 3 or max(map(len, plain)) > 3:
        return None
    return next((row for row, cell in enumerate(cells) if _ROUND_THOUSANDS.fullmatch(cell)), None)


def find_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that can be read in only one way, if any can."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if parse(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
                if votes[marks[0]] > 200:  # Enough; a dissenting cell is named when it is read.
                    break
    return max(votes, key=votes.__getitem__, default=None)
