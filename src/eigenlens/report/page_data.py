"""Charts and tables as the JSON that a page's script reads, cut to what a browser can hold.

Arrays, names and items are stored once, in `shared`, and referred to as {"$": position}.
"""

import base64
import json
import math
from collections.abc import Callable, Hashable, Mapping
from functools import singledispatchmethod
from typing import Any

import numpy as np

from eigenlens.report.charts import Heat, Line
from eigenlens.report.items import Grouping, Items, Names
from eigenlens.report.page_tables import Column, PageTable
from eigenlens.report.thinning import extremes, largest, starts

# A browser draws and sorts this many in about a second, and they take 2 MB for each column.
MOST_ITEMS = 200_000
_MOST_RUNS = 10_000  # Of a line: ten for each pixel, which leaves some room to zoom in.

Json = Any


def _fields(record: Any) -> dict[str, Any]:
    return {"kind": type(record).__name__} | record._asdict()


def _suits_single(values: np.ndarray) -> bool:
    """Whether float32 holds the values' size, and resolves their range to a pixel when zoomed."""
    finite = values[np.isfinite(values)]
    top = np.abs(finite).max(initial=0)
    return bool(1e-30 < top < 1e30 and np.ptp(finite) > top / 100)


class PageData:
    """Encode tables first, so that charts share their arrays, which keep every digit."""

    def __init__(self) -> None:
        self._shared: list[Json] = []
        self._places: dict[Hashable, int] = {}
        self._kept: dict[Names | Grouping, np.ndarray] = {}  # Only of those that were cut.

    def dumps(self, content: Mapping[str, Any]) -> str:
        """Safe within a script element, since no "<" is left to end it."""
        whole = {"content": self.encoded(content), "shared": self._shared}
        text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        return text.replace("<", "\\u003c")

    def _once(self, key: Hashable, build: Callable[[], Json]) -> Json:
        if key not in self._places:
            self._shared.append(build())  # After all that it refers to.
            self._places[key] = len(self._shared) - 1
        return {"$": self._places[key]}

    @singledispatchmethod
    def encoded(self, value: Any) -> Json:
        if hasattr(value, "_asdict"):
            return self._record(value)
        if isinstance(value, Mapping):
            return {str(key): self.encoded(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.encoded(each) for each in value]
        value = value.item() if isinstance(value, np.generic) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    @encoded.register
    def _array(self, values: np.ndarray, exact: bool = False) -> Json:
        def build() -> Json:
            if values.dtype.kind == "f":
                stored = "<f8" if exact or not _suits_single(values) else "<f4"
            else:
                stored = "<i1" if np.abs(values).max(initial=0) < 128 else "<i4"
            data = base64.b64encode(values.astype(stored).tobytes()).decode()
            return {"kind": "Array", "type": stored[1:], "shape": values.shape, "data": data}

        return self._once((values.dtype.str, values.shape, values.tobytes()), build)

    @encoded.register
    def _names(self, names: Names) -> Json:
        def build() -> Json:
            kept = self._kept.get(names, starts(max(names.count, 1), MOST_ITEMS)[: names.count])
            cut = kept if len(kept) < names.count else None
            return {"texts": names.at(kept.tolist()), "positions": self.encoded(cut)}

        return self._once(names, build)

    @encoded.register
    def _grouping(self, grouping: Grouping) -> Json:
        kept, (keys, key_of) = self._kept.get(grouping, slice(None)), grouping.legend
        fields: Json = {"name": grouping.name, "levels": list(grouping.levels), "keys": keys}
        fields |= {"codes": grouping.codes[kept], "key_of": key_of[kept]}
        return self._once(grouping, lambda: self.encoded(fields))

    @encoded.register
    def _items(self, items: Items) -> Json:
        kept = self._cut(items)
        fields: Json = vars(items) | {"kind": "Items", "priority": None, "total": items.names.count}
        for name, flag in (("hollow", items.hollow), ("crossed", items.crossed)):
            if flag is not None and kept is not None:
                fields[name] = flag._replace(mask=flag.mask[kept])
        return self._once(items, lambda: self.encoded(fields))

    def _cut(self, items: Items | None) -> np.ndarray | None:
        """The positions of the items that the page keeps, or None for all."""
        if items is None or items.names.count <= MOST_ITEMS:
            return None
        if items.names not in self._kept:
            kept = starts(items.names.count, MOST_ITEMS // 2)
            if items.priority is not None:
                kept = np.union1d(kept, largest(items.priority, MOST_ITEMS // 2))
            self._kept |= dict.fromkeys([items.names, *items.groupings], kept)
        return self._kept[items.names]

    def _record(self, record: Any) -> Json:
        """A mark `of` items that were cut keeps only the entries of those that are left."""
        fields = _fields(record) | {"dates": None}
        kept = self._cut(fields.get("of"))
        if kept is not None:
            items = fields["items"]
            if items is None:
                fields = _entries(fields, kept)
            elif isinstance(record, Heat):  # A cell whose item is gone selects the next one.
                fields["items"] = np.where(items < 0, -1, np.searchsorted(kept[:-1], items))
            else:
                fields["items"] = np.searchsorted(kept, items)
                fields = _entries(fields, np.isin(items, kept))
        elif isinstance(record, Line) and not record.of and len(record.x) > 2 * _MOST_RUNS:
            fields = _entries(fields, extremes(np.asarray(record.y), _MOST_RUNS))
        return self.encoded({name: each for name, each in fields.items() if each is not None})

    @encoded.register
    def _table(self, table: PageTable) -> Json:
        kept, spans = self._cut(table.of), table.spans
        rows = slice(None) if kept is None or spans else kept
        if kept is not None and spans:
            spans = np.searchsorted(kept, spans[0]), np.searchsorted(kept, spans[1], "right") - 1
        rank = None if table.rank is None else np.argsort(-table.rank[rows], kind="stable")
        fields = {"title": table.title, "of": table.of, "spans": spans, "order": rank}
        return self.encoded(fields) | {
            "columns": [self._column(column, rows) for column in table.columns]
        }

    def _column(self, column: Column, rows: np.ndarray | slice) -> Json:
        values, order = column.values, None if column.order is None else column.order[rows]
        if isinstance(values, Names) and isinstance(rows, slice) and values.count > MOST_ITEMS:
            self._kept[values] = np.arange(values.count)  # Unlike an axis, it needs them all.
        if isinstance(values, Grouping) and not isinstance(rows, slice):
            self._kept[values] = rows
        fields = {"heading": column.heading, "form": column.format(), "order": order}
        if isinstance(values, np.ndarray):
            return self.encoded(fields) | {"numbers": self._array(values[rows], exact=True)}
        return self.encoded(fields | {"names" if isinstance(values, Names) else "groups": values})


def _entries(fields: dict[str, Any], chosen: np.ndarray) -> dict[str, Any]:
    """A mark's fields, with only some entries of each array."""

    def some(name: str, value: Any) -> Any:
        if name == "notes" and value:
            return {key: each[chosen] for key, each in value.items()}
        if name == "texts" and value:
            return np.array(value, object)[chosen].tolist()
        return value[chosen] if isinstance(value, np.ndarray) and name != "basis" else value

    return {name: some(name, value) for name, value in fields.items()}
