"""A shard that is parsed once, for a caller that needs its numbers and its labels in turn."""

from collections.abc import Iterator, Sequence
from typing import Any

from eigenlens import progress
from eigenlens.io.batches import Batch, stacked
from eigenlens.io.shard import Shard


class HeldShard:
    """Some columns of a shard in memory. Whatever else is asked for comes from the shard."""

    def __init__(self, shard: Shard, numbers: Sequence[str], labels: Sequence[str]) -> None:
        self._shard, self._labels = shard, set(labels)
        self._places = {name: place for place, name in enumerate(numbers)}
        self._batches = []
        for batch, share in shard.read(numbers, labels):
            progress.report("reading", share)
            self._batches.append((batch, share))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._shard, name)

    def load(self, columns: Sequence[str]) -> Any:
        if not self._batches:
            return self._shard.load(columns)
        return stacked([batch.values for batch, _ in self.read(columns, ())])

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        if not (self._labels.issuperset(labels) and self._places.keys() >= set(columns)):
            yield from self._shard.read(columns, labels)
            return
        import polars as pl

        places: Any = [self._places[name] for name in columns]
        if places == list(range(len(places))):
            places = slice(len(places))
        for (values, frame), share in self._batches:
            chosen = pl.DataFrame([frame[name] for name in labels]) if labels else None  # type: ignore[index]
            yield Batch(values[:, places], chosen), share
