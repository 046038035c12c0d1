"""A matrix as people type it. Nothing is evaluated, and the time is linear in the text."""

import cmath
import math
import os
import re
import unicodedata
from contextlib import suppress

from eigenlens.errors import InputError, quoted

MOST_CHARACTERS = 1_000_000
_LONGEST_ENTRY = 400
_EXAMPLE = 'type rows of numbers such as "2 1; 0 1"'

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Full-width forms.
_PLAIN |= str.maketrans("−–—‐‑⁄∕({)}&|\r“”‘’\"'", "-----//[[]],;\n      ")
_PLAIN_FRACTIONS = {each: unicodedata.numeric(each) for each in "½⅓⅔¼¾⅕⅛"}
_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:e[+-]?\d++)?"
# Such as -3, 2.5e3, 1/3, 2√3/5, 1/√2, 2i and i/2.
_TERM = re.compile(
    rf"([+-]?)({_NUMBER}|[{''.join(_PLAIN_FRACTIONS)}])?(?:\*?√({_NUMBER}))?(\*?[ij])?"
    rf"(?:/(?=[\d.√])({_NUMBER})?(?:√({_NUMBER}))?([ij])?)?"
)
_REWRITES = [
    (r"[^\S\n]+", " "),
    (r"^\s*+(?:\w{1,20} ?= ?)?(?:(?:np\.|numpy\.)?(?:array|matrix)(?=\[))?", ""),
    (r"\\(?:begin|end)\[\w{0,9}\]", ""),
    (r"\\\\|\\n", "\n"),
    (r"(?:sqrt|√) ?\[ ?([\d.]{1,40}) ?\]", r"√\1"),
    (r" ?/ ?", "/"),
    (r"(?<=\.) (?=[+-]\d[\d. ]{0,20}j)", ""),  # NumPy's 1. +2.j
    (r"(?<=[\d.]) ([+-]) (?=[\d./√e]{0,40}[ij])", r"\1"),  # 1 + 2i
    (r"(?<![^\[,;\n])( ?[+-]) ", r"\1"),
]


def names_a_file(text: str) -> bool:
    with suppress(ValueError):  # No path has such characters.
        if text == "-" or os.path.exists(os.path.expanduser(text)):
            return True
    return text.isprintable() and bool(re.search(r"\.(?![eE]\d)[A-Za-z]\w{1,8}$", text[-12:]))


def _term(match: re.Match[str]) -> complex:
    sign, top, root, imaginary, bottom, bottom_root, late = match.groups()
    if not (top or root or imaginary) or (imaginary and late):
        raise ValueError
    value: complex = 1
    if top:
        value = _PLAIN_FRACTIONS.get(top) or (int(top) if top.isdecimal() else float(top))
        if not value and top.partition("e")[0].strip("0."):
            raise OverflowError
    if root or bottom or bottom_root:
        value *= math.sqrt(float(root or 1) / float(bottom_root or 1))
        value /= float(bottom or 1)
    return (-value if sign == "-" else value) * (1j if imaginary or late else 1)


def _value(text: str) -> complex:
    first = _TERM.match(text)
    assert first is not None
    value, rest = _term(first), text[first.end() :]
    if rest:
        second = _TERM.fullmatch(rest)
        if second is None or not second[1] or type(_term(second)) is not complex:
            raise ValueError
        value += _term(second)
    if len(text) > _LONGEST_ENTRY or not cmath.isfinite(value):
        raise OverflowError
    return value


def _entry(text: str, row: int) -> complex:
    try:
        return _value(text)
    except ValueError:
        problem = f"is not a number; {_EXAMPLE}, or the name of a file that exists"
    except ZeroDivisionError:
        problem = "divides by zero; correct it"
    except OverflowError:
        problem = "is outside float64's range; rescale the matrix"
    raise InputError(f"{quoted(text)} in row {row} {problem}")


def _rows(text: str) -> list[str]:
    if re.search(r"\] ?['’]\s*$", text) and not re.search("['‘’]", text.partition("[")[0]):
        raise InputError("a final ' asks for the transpose; type its rows instead")
    text = re.sub(r"\(([\d.e+-]{1,60}[ij])\)", r"\1", text)  # Python's (1+2j) is not a row.
    text = text.translate(_PLAIN).lower()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    if call := re.search(r"([a-z]{3,9}) ?\[", text):
        raise InputError(
            f"{quoted(call[1])} and its brackets are not evaluated; type entries such as 0.866, "
            "1/2 or sqrt(3)/2"
        )
    if text.count("[") != text.count("]") or re.search(r"[\w.√/] ?\[|\] ?[\w.√/]", text):
        raise InputError(f"brackets must come in pairs, around rows or the matrix; {_EXAMPLE}")
    if re.search(r"\]\]\s*+,?\s*+\[", text):
        raise InputError(f"these brackets hold several matrices; {_EXAMPLE}")
    if text.count("]") > 1 and re.search(r"\][\s,]*+\[", text):  # Rows may wrap, as NumPy's do.
        text = text.replace("\n", " ")
    rows = (row.strip(" ,") for row in re.split(r"[][;\n]", text))
    return [row for row in rows if row]


def parse_matrix(text: str) -> list[list[complex]]:
    """Whole numbers stay integers, so that their determinant is exact.

    >>> parse_matrix("[[2, 1/2], [−1, 1 + 2i]]")
    [[2, 0.5], [-1, (1+2j)]]
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a typed matrix may have {MOST_CHARACTERS:,} characters; use a file")
    rows, matrix = _rows(text), []
    if not rows:
        raise InputError(f"the matrix is empty; {_EXAMPLE}")
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row.split("," if "," in row else None)]
        is_spaced = any(" " in cell for cell in cells) or (", " in row and len(cells) != len(rows))
        if re.search(r"\d,0\d", row) or (is_spaced and re.search(r"\d,\d", row)):
            raise InputError(
                f"the commas in {quoted(row)} could be decimal marks or separators; "
                "write decimals with a point, as in 1.5, and thousands without a mark"
            )
        matrix.append([_entry(each, number) for cell in cells for each in cell.split() or [""]])
        if len(matrix[-1]) != len(matrix[0]):
            raise InputError(
                f"the rows differ in length: row 1 has {len(matrix[0]):,} and row {number:,} has "
                f"{len(matrix[-1]):,}; give every row as many entries, and put ; between rows"
            )
    return matrix
