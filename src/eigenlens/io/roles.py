"""Telling measurements from the columns that only label rows: ids, dates, groups and text."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

ID = "id"
INDEX = "unnamed index"
ROW_NUMBER = "running number"
DATE = "date"
GROUP = "group"
CODE = "code with leading zeros"
TEXT = "text"
MOSTLY_TEXT = "more text than numbers"
NESTED = "lists or records"
EMPTY = "empty"
EXCLUDED = "excluded"
NOT_CHOSEN = "not chosen"


class Role(NamedTuple):
    """What a column was taken for, None being a measurement, and whether it could name rows."""

    taken_for: str | None
    distinct: bool = False
    is_doubtful: bool = False  # Numbers that were set aside, and might be a measurement.


# In a shorter table, 1, 2, 3, ... under an ordinary name may well be a measurement.
_SHORTEST_RUN = 10
_ID_WORDS = {"id", "uid", "uuid", "identifier", "zip", "zipcode", "postcode", "编号", "序号"}
# These name an id only over values that all differ: NO is also a gas, and an index also a score.
_COUNTER_WORDS = {"#", "no", "nr", "num", "number", "index", "idx", "row", "obs", "key", "code"}
_SUBJECT_WORDS = {"sample", "subject", "patient", "participant", "specimen", "case", "record"}
# Whole numbers under these are ids even if they repeat, as when each is measured several times.
_UNIT_WORDS = _SUBJECT_WORDS - {"case", "record"} | {"animal", "mouse", "plot"}
_GROUP_WORDS = {"group", "class", "label", "category", "cluster", "batch", "species", "cohort"}
_GROUP_WORDS |= {"gruppe", "groupe", "grupo", "分组", "组别", "类别", "批次"}
# These name a group only over a few values that repeat.
_FACTOR_WORDS = {"treatment", "condition", "arm", "type", "sex", "gender", "genotype", "strain"}
_FACTOR_WORDS |= {"site", "region", "plate", "block", "replicate", "rep", "variety", "cultivar"}
_FACTOR_WORDS |= {"diagnosis", "target", "status"}
_NUISANCE_WORDS = {"batch", "plate", "block", "replicate", "rep", "批次"}
_TALLY_WORDS = {"n", "no", "num", "number", "count", "total", "per", "of"}
MOST_GROUPS = 30
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "日期"}
_WHOLE = re.compile(r"([+-]?[0-9]{1,30})(?:[.,]0+)?")
_DATE = re.compile(
    r"\d{4}[-/.年]\d\d?([-/.月T ].*)?|\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{2,4}( .*)?"
    r"|\d\d?:\d\d(:.*)?"
)


def sample_size(width: int) -> int:
    """How many leading rows decide the roles in a table of `width` columns."""
    return max(20, min(1000, 100_000 // max(1, width)))


def is_index_name(name: str) -> bool:
    """Whether `name` is what pandas calls an index that had no name."""
    return re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_\d+__", name) is not None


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


def of_numbers(name: str, cells: Sequence[str]) -> Role:
    """The role of a column of numbers, which is a measurement unless there is a sign against it."""
    words = words_of(name)
    filled = [cell for cell in cells if cell]
    if is_index_name(name):
        return Role(INDEX, True)
    if words in (["id"], ["uuid"]) and not any("." in cell or "," in cell for cell in filled):
        return Role(ID, len(set(cells)) == len(cells))  # Such as 1, 2, 3a, 3b.
    # Spreadsheet days, 20240131 and Unix times all have five digits or more before any point.
    if _DATE_WORDS.intersection(words) and all(re.match(r"\d{5}", cell) for cell in filled):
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
    if distinct and len(whole) >= _SHORTEST_RUN and all(b == a + 1 for a, b in pairwise(whole)):
        return Role(ROW_NUMBER, True, is_doubtful=True)
    if any(len(cell) > 2 and cell[0] == "0" and cell.isdigit() for cell in filled):
        return Role(CODE, distinct, is_doubtful=True)
    if words and words[0] in _UNIT_WORDS and _COUNTER_WORDS.issuperset(words[1:]):
        return Role(ID, distinct)
    return Role(None, distinct)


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
