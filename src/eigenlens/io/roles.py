"""Telling measurements from the columns that only label rows: ids, dates, groups and text."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from eigenlens.io import numbers

ID = "id"
INDEX = "unnamed index"
ROW_NUMBER = "running number"
DATE = "date"
GROUP = "group"
CODE = "code with leading zeros"
TEXT = "text"
MOSTLY_TEXT = "more text than numbers"
NESTED = "lists or records"
BESIDE_VECTORS = "beside the column of lists"
EMPTY = "empty"
EXCLUDED = "excluded"
NOT_CHOSEN = "not chosen"
# Serial numbers stand among such labels. After dates, rising numbers are a series.
BEFORE_COUNTERS = (ID, INDEX, GROUP, CODE, TEXT)


class Role(NamedTuple):
    """What a column was taken for, None being a measurement, and whether it could name rows."""

    taken_for: str | None
    distinct: bool = False
    is_doubtful: bool = False  # Numbers that were set aside, and might be a measurement.


MEASUREMENT = Role(None)

# In a shorter table, 1, 2, 3, ... under an ordinary name may well be a measurement.
_SHORTEST_RUN = 10
_ID_WORDS = {"id", "uid", "uuid", "identifier", "zip", "zipcode", "postcode", "编号", "序号"}
# These name an id only over values that all differ: NO is also a gas, and an index also a score.
_COUNTER_WORDS = {"#", "no", "nr", "num", "number", "index", "idx", "row", "obs", "key", "code"}
_SUBJECT_WORDS = {"sample", "subject", "patient", "participant", "specimen", "case", "record"}
_SUBJECT_WORDS |= {"respondent", "seqn", "serial"}
# Whole numbers under these are ids even if they repeat, as when each is measured several times.
_UNIT_WORDS = _SUBJECT_WORDS - {"case", "record"} | {"animal", "mouse", "plot"}
_GROUP_WORDS = {"group", "class", "label", "category", "cluster", "batch", "species", "cohort"}
_GROUP_WORDS |= {"gruppe", "groupe", "grupo", "分组", "组别", "类别", "批次"}
# These name a group only over a few values that repeat.
_FACTOR_WORDS = {"treatment", "condition", "arm", "type", "sex", "gender", "genotype", "strain"}
_FACTOR_WORDS |= {"site", "region", "plate", "block", "replicate", "rep", "variety", "cultivar"}
_FACTOR_WORDS |= {"diagnosis", "target", "status"}
_NUISANCE_WORDS = {"batch", "plate", "block", "replicate", "rep", "批次"}
_TURN_WORDS = {"trial", "step", "frame", "order", "seq", "rank", "run", "rep", "visit", "i", "n"}
_TURN_WORDS |= {"cycle", "epoch", "iteration", "timestep"}
_TALLY_WORDS = {"n", "no", "num", "number", "count", "total", "per", "of"}
MOST_GROUPS = 30
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "日期"}
_UNIX_TIME = re.compile(r"1\d{9}(\d{3})*([.,]\d*)?")  # From 2001 to 2033, in s, ms, µs or ns.
_WHOLE = re.compile(r"([+-]?[0-9]{1,30})(?:[.,]0+)?")
_DATE = re.compile(
    r"\d{4}[-/.年]\d\d?([-/.月T ].*)?|\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{2,4}( .*)?"
    r"|\d\d?:\d\d(:.*)?"
)


def sample_size(width: int) -> int:
    """How many leading rows decide the roles in a table of `width` columns."""
    return max(20, min(1000, 100_000 // max(1, width)))


def is_index_name(name: str) -> bool:
    """Whether `name` is what pandas or Dask calls an index that had no name."""
    return (
        re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__", name)
        is not None
    )


def is_id_name(name: str) -> bool:
    """Whether `name` would suit a column of ids."""
    words = words_of(name)
    return _says_id(words) or _may_say_id(words)


def is_group_name(name: str) -> bool:
    """Whether `name` would suit a column of groups."""
    return _noun(words_of(name)) in _GROUP_WORDS | _FACTOR_WORDS


def group_rank(name: str) -> int:
    """How likely a column of groups is to be the one under study, and not a nuisance."""
    return 0 if _noun(words_of(name)) in _NUISANCE_WORDS else 1 + is_group_name(name)


def is_date(cell: str) -> bool:
    """Whether the cell has the shape of a written date or time of day."""
    return _DATE.fullmatch(cell) is not None


def are_groups(levels: int, rows: int) -> bool:
    """Whether that many different values among that many rows sort them into groups."""
    return levels <= min(MOST_GROUPS, rows // 2)


def of_cells(name: str, cells: Sequence[str], is_first: bool = False) -> Role:
    """The role of a column of written cells. A few strays do not stop it being one of numbers."""
    filled = numbers.blank_missing(cells)
    count = len(filled) - filled.count("")
    if count == 0:
        return Role(EMPTY)
    is_plain = numbers.parse_plain(filled, ".") is not None
    numeric = count if is_plain else sum(map(numbers.is_meant_as_number, filter(None, filled)))
    # Below a limit of detection, most of a measurement's cells may say ND.
    if 2 * numeric >= count or (numeric > 2 and not any(map(numbers.is_word, filled))):
        return of_numbers(name, filled, is_first)
    role = of_text(name, cells)
    unnamed = role.taken_for in (TEXT, GROUP) and not is_group_name(name)
    return Role(MOSTLY_TEXT) if numeric and unnamed and not role.distinct else role


def of_text(name: str, cells: Sequence[str]) -> Role:
    """The role of a column that does not hold numbers."""
    distinct = len(set(cells)) == len(cells)
    words = words_of(name)
    filled = [cell for cell in cells if cell]
    repeats = bool(filled) and are_groups(len(set(filled)), len(filled))
    if is_group_name(name) and (repeats or not (distinct or _says_id(words))):
        return Role(GROUP)
    if _says_id(words) or (distinct and _may_say_id(words)):
        return Role(ID, distinct)
    if filled and all(map(is_date, filled)):
        return Role(DATE, distinct)
    return Role(GROUP if repeats and len(set(filled)) > 1 else TEXT, distinct)


def of_numbers(name: str, cells: Sequence[str], is_first: bool = False) -> Role:
    """The role of a column of numbers, which is a measurement unless there is a sign against it.

    With `is_first`, only labels stand to its left.
    """
    words = words_of(name)
    filled = [cell for cell in cells if cell]
    if is_index_name(name):
        return Role(INDEX, True)
    if words in (["id"], ["uuid"]) and not any("." in cell or "," in cell for cell in filled):
        return Role(ID, len(set(cells)) == len(cells))  # Such as 1, 2, 3a, 3b.
    # Spreadsheet days, 20240131 and Unix times all have five digits or more before any point.
    if _DATE_WORDS.intersection(words) and all(re.match(r"\d{5}", cell) for cell in filled):
        return Role(DATE)
    if words == ["time"] and all(map(_UNIX_TIME.fullmatch, filled)):
        return Role(DATE)
    whole = _whole_numbers(filled)
    if not whole:
        return Role(None)
    distinct = len(set(whole)) == len(cells)
    if is_group_name(name) and are_groups(len(set(whole)), len(whole)):
        return Role(GROUP, is_doubtful=True)
    if _says_id(words) or (distinct and _may_say_id(words)):
        return Role(ID, distinct)
    if words == ["year"] and all(1000 <= value <= 2500 for value in whole):
        return Role(DATE, distinct)
    if len(words) == 1 and words[0] in _GROUP_WORDS:
        return Role(GROUP, distinct, is_doubtful=True)
    if len(whole) == len(cells) >= _SHORTEST_RUN and _counts(whole, is_first, words):
        return Role(ROW_NUMBER, distinct, is_doubtful=True)
    if any(len(cell) > 2 and cell[0] == "0" and cell.isdigit() for cell in filled):
        return Role(CODE, distinct, is_doubtful=True)
    if words and words[0] in _UNIT_WORDS and _COUNTER_WORDS.issuperset(words[1:]):
        return Role(ID, distinct)
    return Role(None, distinct)


def _counts(values: list[int], is_first: bool, words: list[str]) -> bool:
    """Whether whole numbers count the rows, or the rows of each group, perhaps with holes."""
    is_named_so = set(words) <= _COUNTER_WORDS | _SUBJECT_WORDS | _TURN_WORDS
    steps = [b - a for a, b in pairwise(values)]
    restarts = [b for a, b in pairwise(values) if b != a + 1]
    if restarts and set(restarts) in ({0}, {1}):
        # Under another name, three levels in turn are as likely a dose, and a return to 0 a phase.
        runs = len(restarts) + 1
        return (
            len(values) >= 2 * runs if is_named_so else restarts[0] == 1 and len(values) >= 4 * runs
        )
    # Heights of 58 to 72 are measured. No quantity is, in a hundred steps or in thousands.
    is_serial = len(values) >= 100 or values[0] >= 1000
    if not restarts:
        return is_serial or values[0] in (0, 1) or values[0] % 100 == 1
    if not is_first or min(steps) < 1 or len(values) < 2 * _SHORTEST_RUN:
        return False
    # Measurements this close together would tie: n draws from a range r do so n²/2r times.
    # Numbers that are issued in turn share their leading digits; from ten on, they are times.
    span = values[-1] - values[0]
    is_dense = len(values) ** 2 >= 2 * span
    return (is_dense and (is_serial or values[0] < 10)) or 10 * span < values[0] < 10**9


def words_of(name: str) -> list[str]:
    """Split "SampleID", "sample_id" and "Sample no." into lower-case words."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _noun(words: list[str]) -> str | None:
    """What a name such as "age group" or "batch no." is about; None for a count, as "n species"."""
    if len(words) > 1 and words[-1] in _ID_WORDS | _COUNTER_WORDS - {"number", "index"}:
        words = words[:-1]
    return words[-1] if words and _TALLY_WORDS.isdisjoint(words) else None


def _says_id(words: list[str]) -> bool:
    return bool(words) and (words[0] in _ID_WORDS or words[-1] in _ID_WORDS)


def _may_say_id(words: list[str]) -> bool:
    return bool(words) and set(words) <= _COUNTER_WORDS | _SUBJECT_WORDS


def _whole_numbers(cells: Sequence[str]) -> list[int] | None:
    values = []
    for cell in cells:
        match = _WHOLE.fullmatch(cell)
        if match is None:
            return None
        values.append(int(match[1]))
    return values
