"""Choosing installed fonts that between them have every character of the user's names."""

from contextlib import suppress
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_JOURNAL_FONTS = ("Arial", "Liberation Sans")  # Their letters have the same widths.
_BUNDLED_FONT = "DejaVu Sans"
# Placeholder boxes, coloured bitmaps, and matplotlib's fonts for formulas.
_UNUSABLE = ("Last Resort", "LastResort", "Emoji", "cm", "STIX", "DejaVu")


def families_for(text: str) -> tuple[str, ...]:
    """Font families in the order in which to try them."""
    return _families(frozenset(() if text.isascii() else filter(str.isprintable, set(text))))


def all_truetype(families: tuple[str, ...]) -> bool:
    """Whether these fonts can be embedded in a PDF as TrueType, which journals ask for."""
    return all(_font_of(family).get_sfnt_table("maxp")["version"] == (1, 0) for family in families)  # type: ignore[index]


def _font_of(family: str) -> FT2Font:
    return font_manager.get_font(
        font_manager.findfont(font_manager.FontProperties(family=[family]))
    )


def _lacking(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))


@lru_cache(maxsize=16)
def _families(characters: frozenset[str]) -> tuple[str, ...]:
    installed = set(font_manager.get_font_names())
    families = [*[name for name in _JOURNAL_FONTS if name in installed][:1], _BUNDLED_FONT]
    for family in families:
        characters = _lacking(_font_of(family), characters)
    for entry in _fallbacks() if characters else ():
        with suppress(OSError, RuntimeError):  # Removed or damaged since matplotlib listed it.
            left = _lacking(FT2Font(entry.fname), characters)
            if left != characters and entry.name not in families:
                families.append(entry.name)
                characters = left
        if not characters:
            break
    return tuple(families)


def _fallbacks() -> list[font_manager.FontEntry]:
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, and would never see one that was installed for these names.
    known = {entry.fname for entry in manager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    usable = [
        entry
        for entry in manager.ttflist
        if entry.style == "normal" and not any(word in entry.name for word in _UNUSABLE)
    ]
    return sorted(usable, key=_preference)


def _preference(entry: font_manager.FontEntry) -> tuple[bool, int, bool, str]:
    """Plain sans-serif families first, and of the regional Chinese ones the simplified."""
    name = entry.name
    return "Sans" not in name, len(name), not name.endswith(" SC"), name
