"""PLINK 1 genotypes (.bed, .bim and .fam), by bed-reader.

A cell counts the first allele of the .bim file. A variant is named as `plink2 --export A
include-alt` names it: rs123_A(/G) counts A, and its other allele is G.
"""

import copy
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eigenlens import progress
from eigenlens.core.machine import threads
from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, listed
from eigenlens.io.damage import reading
from eigenlens.io.extras import import_extra
from eigenlens.tables.annotated import AnnotatedShard
from eigenlens.tables.calls import MISSING, CallSource
from eigenlens.tables.names import made_unique
from eigenlens.wording import counted

_NAME = re.compile(r"(.*)_(.*)\(/(.*)\)(?:-\d+)?")
_UNKNOWN = ("0", ".")  # As an allele that no sample has.
_NOT_AUTOSOMES, _HUMAN_CODES = {"X", "Y", "XY", "MT", "M", "PAR1", "PAR2"}, {"23", "24", "25", "26"}
_ABSENT = -1
_MOST_ABSENT = 0.1  # Scores shrink by about this share. It is the default of PLINK's --mind.
_BLOCK_CELLS = 1 << 22


class PlinkShard(AnnotatedShard):
    """Samples x variants. As in `plink2 --pca`, only autosomes count unless others are chosen."""

    def __init__(self, path: Path, title: str) -> None:
        bed_reader = import_extra("bed_reader", "plink", title)
        with reading(title, "a PLINK file"):
            size = path.stat().st_size
        family, sample, *_ = _six_columns(path, title, ".fam")
        chromosome, ids, _, position, counted_allele, other = _six_columns(path, title, ".bim")
        shape = len(sample), len(ids)
        with reading(title, "a PLINK .bed file", ValueError):
            self._bed = bed_reader.open_bed(path, *shape)
        if size != 3 + -(-shape[0] // 4) * shape[1]:  # After the magic number, four calls a byte.
            raise InputError(
                f"{title} does not hold the {shape[0]:,} samples of its .fam file and the "
                f"{shape[1]:,} variants of its .bim file; use the three that were saved together"
            )
        if "." in ids:
            places = zip(ids, chromosome, position, strict=True)
            ids = [f"{number}:{at}" if id == "." else id for id, number, at in places]
        self._stored = ids, counted_allele, other
        names = made_unique(list(map("{}_{}(/{})".format, *self._stored, strict=True)))
        others = _not_autosomes(set(chromosome))
        unused = (
            [n for n, c in zip(names, chromosome, strict=True) if c in others] if others else []
        )
        unused = unused if len(unused) < len(names) else []
        super().__init__(path, title, {"IID": sample, "FID": family}, names, unused)
        self.paths += [path.with_suffix(".bim"), path.with_suffix(".fam")]
        if unused:
            self.notes.append(f"{counted(len(unused), 'variant')} not on autosomes count if chosen")
        # For each variable: where it is in the file, whether its other allele is to be counted,
        # and what a missing call stands for.
        self._found, self._swapped = np.arange(shape[1]), np.zeros(shape[1], bool)
        self._means: np.ndarray | None = None
        self._in_file, self.caution = self._places, ""

    def open(self, places: np.ndarray | None) -> Source:
        chosen = slice(None) if places is None else places
        found, means = self._found[chosen], None if self._means is None else self._means[chosen]
        shape = self._count, len(found)
        source = CallSource(self._blocks(found, self._swapped[chosen]), shape, means)
        if missing := source.n_imputed:
            self.notes.append(
                f"took {counted(missing, 'missing call')} ({missing / source.stored:.1%}) for the "
                f"variant's mean{'' if means is None else ' in the model'}, as PLINK does"
            )
        return source

    def _blocks(self, found: np.ndarray, swapped: np.ndarray) -> Iterator[np.ndarray]:
        step = 4 * max(_BLOCK_CELLS // self._count // 4, 1)
        for start in range(0, len(found), step):
            progress.report("reading", start / len(found))
            places, turned = found[start : start + step], swapped[start : start + step]
            with reading(self.title, "a PLINK .bed file", ValueError):
                counts = self._bed.read(places.clip(0), "int8", num_threads=threads.cores()).T
            counts[turned] = 2 - counts[turned]  # A missing call is -127, and stays so.
            counts[places == _ABSENT] = MISSING
            yield np.minimum(counts.view(np.uint8), np.full(self._count, MISSING, np.uint8))

    def aligned(self, wanted: Sequence[str] | None, means: np.ndarray | None) -> PlinkShard:
        """With a model's variants as its variables, counting its alleles and imputing its means."""
        other = copy.copy(self)
        if wanted is None or not _NAME.fullmatch(wanted[0]):  # They can go only by position.
            fits = means is not None and len(means) == len(self.variables)
            other._means, other._opened = means if fits else None, {}
            other._unused = () if fits else self._unused
            return other
        places, swapped = np.full(len(wanted), _ABSENT), np.zeros(len(wanted), bool)
        places[:] = [self._in_file.get(name, _ABSENT) for name in wanted]
        self._match_alleles(wanted, places, swapped)
        absent = [wanted[index] for index in np.flatnonzero(places == _ABSENT).tolist()]
        lack = f"{self.title} lacks {len(absent):,} of the model's {len(wanted):,} variants"
        if len(absent) > (0 if means is None else _MOST_ABSENT * len(wanted)):
            raise InputError(
                f"{lack}, or has other alleles for them ({listed(absent, 3)}); check the ids and "
                "the strand, or fit on the variants that both have (plink2 --extract)"
            )
        AnnotatedShard.__init__(other, self.path, self.title, self._labels, wanted)
        other.paths, other._found, other._swapped, other._means = self.paths, places, swapped, means
        if absent:
            other.caution = f"{lack}; as missing calls, they draw the scores towards 0"
            other.notes.append(other.caution)
        return other

    def _match_alleles(
        self, wanted: Sequence[str], places: np.ndarray, swapped: np.ndarray
    ) -> None:
        """Find, by its id, each variant whose alleles are in the other order or not all known."""
        if not (unmatched := np.flatnonzero(places == _ABSENT).tolist()):
            return
        by_id: dict[str, list[tuple[int, str, str]]] = {}
        for place, (id, ours, others) in enumerate(zip(*self._stored, strict=True)):
            by_id.setdefault(id, []).append((place, ours, others))
        for index in unmatched:
            parts = _NAME.fullmatch(wanted[index])
            id, first, second = parts.groups() if parts else ("", "", "")
            for place, ours, others in by_id.get(id, ()):
                is_same = _agree(ours, first) and _agree(others, second)
                is_swapped = _agree(ours, second) and _agree(others, first)
                if is_same or is_swapped:
                    places[index], swapped[index] = place, not is_same
                    break


def _agree(allele: str, other: str) -> bool:
    return allele.upper() == other.upper() or allele in _UNKNOWN or other in _UNKNOWN


def _not_autosomes(chromosomes: set[str]) -> set[str]:
    """PLINK 1 numbers a human's X, Y, XY and MT from 23. Cattle and dogs have more autosomes."""
    codes = {name: name.upper().removeprefix("CHR") for name in chromosomes}
    is_human = not any(code.isdecimal() and int(code) > 26 for code in codes.values())
    unwanted = _NOT_AUTOSOMES | (_HUMAN_CODES if is_human else set())
    return {name for name, code in codes.items() if code in unwanted}


def _six_columns(bed: Path, title: str, suffix: str) -> list[list[str]]:
    """By NumPy, since bed-reader takes only tabs in a .bim file, and cuts an id at a "#"."""
    name = str(Path(title).with_suffix(suffix))
    with reading(name, f"a PLINK {suffix} file", ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That it is empty.
        with bed.with_suffix(suffix).open(encoding="utf-8") as lines:
            return np.loadtxt(lines, object, comments=None, usecols=range(6), ndmin=2).T.tolist()
