"""The ways in which people and spreadsheets spell numbers and missing values."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

# Markers that cannot mean anything else. Fortran fills a field that it cannot print with stars.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "nil", "missing"}
    | {"\\n", "-", "--", "–", "—", ".", "..", "?", "---", "...", "…", ":", "#null!"}
    | {"*" * count for count in range(1, 17)}
)
# Stands in a sheet's cell for a result that the file does not have.
UNCALCULATED = "uncalculated formula ="
USUAL_MARKERS = {form(cell) for cell in MISSING for form in (str.lower, str.upper, str.title)} | {
    "NaN"
}
_AS_NAN = dict.fromkeys(USUAL_MARKERS, "nan")
_LONGEST = 400  # A float64 written out in full has 309 digits before its point.
_CURRENCY = "$€£¥￥₹"
_PLAIN_FORMS = str.maketrans("−–－＋．，％’\u00a0\u202f\u2009", "---+.,%'   ", _CURRENCY)


def _spelling(mark: str, groupers: str) -> re.Pattern[str]:
    # Groups of two before the last group of three are the Indian style.
    grouped = rf"[1-9]\d{{0,2}}(?P<grouper>[{groupers}])(?:\d{{2,3}}(?P=grouper))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?) ?(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)(?:[{mark}](?P<fraction>\d*))?"
        r"(?:(?:[eE]|[dD](?=[+-]\d\d))(?P<exponent>[+-]?\d+))?(?P<percent> ?%)?"  # D is Fortran's.
    )


_SPELLINGS = {".": _spelling(".", ", '"), ",": _spelling(",", ". '")}
_IN_NO_NUMBER = re.compile("[:/a-cf-zA-CF-Z]")
_ROUND_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d\d0")
_FAILED = re.compile(r"n\.?d\.?|bdl|<? ?lo[dq]|#[^ ]+[!?]|err(or)?", re.IGNORECASE)
_CENSORED = re.compile(r"[<>≤≥~≈]=? ?")


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or says that its value is missing."""
    return cell.lower() in MISSING


def blank_missing(cells: Iterable[str]) -> list[str]:
    """The cells, with every marker of a missing value made empty."""
    return ["" if cell.lower() in MISSING else cell for cell in cells]


def parse(cell: str, mark: str) -> float | None:
    """The value of a cell under that decimal mark: NaN if it is missing, None if no number."""
    if "_" not in cell and (mark == "." or "." not in cell):
        try:
            return float(cell if mark == "." else cell.replace(",", "."))
        except ValueError:
            pass
    if is_missing(cell):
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
    return not is_missing(cell) and (parse(cell, ".") is not None or parse(cell, ",") is not None)


def is_meant_as_number(cell: str) -> bool:
    """Whether the cell is a number, or stands in for one, as "<0.5" or a formula does."""
    bound = _CENSORED.match(cell)
    return is_number(cell[bound.end() :] if bound else cell) or cell.startswith(UNCALCULATED)


def is_word(cell: str) -> bool:
    """Whether the cell is no number, and does not say that a measurement is missing or failed."""
    return not (is_missing(cell) or is_meant_as_number(cell) or _FAILED.fullmatch(cell))


def parse_plain(cells: list[str], mark: str) -> np.ndarray | None:
    """All cells at once, several times as fast as `parse`, or None if one needs that."""
    text = "\0".join(cells)
    if "_" in text or (mark == "," and "." in text):  # Python would take 1_000 and 1.234.
        return None
    plain = text.replace(",", ".").split("\0") if mark == "," and "," in text else cells
    try:
        values = np.fromiter(map(float, map(_AS_NAN.get, plain, plain, strict=True)), float)
    except ValueError:
        return None
    return values if len(values) == len(cells) else None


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
    # A sample is enough, since a dissenting cell is named when it is read.
    for cell in islice((cell for cell in cells if "." in cell or "," in cell), 20_000):
        marks = [mark for mark in ".," if parse(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
            if votes[marks[0]] > 200:
                break
    return max(votes, key=votes.__getitem__, default=None)
