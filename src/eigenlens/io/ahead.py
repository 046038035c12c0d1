"""Keeping the cores busy while a file is read."""

from collections.abc import Callable, Iterator
from itertools import islice


def read_ahead[Item](batches: Iterator[Item]) -> Iterator[Item]:
    """Read each batch while the caller works on the one before."""
    from concurrent.futures import ThreadPoolExecutor

    yield from islice(batches, 1)  # Callers often want only a look at the first.
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def in_pairs[Item, Result](
    parse: Callable[[Item], Result], blocks: Iterator[Item]
) -> Iterator[Result]:
    """Parse two blocks at a time, since polars leaves cores idle at each one's start and end."""
    from concurrent.futures import ThreadPoolExecutor

    yield from map(parse, islice(blocks, 1))  # Callers often want only a look at the first.
    with ThreadPoolExecutor(2) as parsers:
        started = [parsers.submit(parse, block) for block in islice(blocks, 1)]
        for block in blocks:
            started.append(parsers.submit(parse, block))
            yield started.pop(0).result()
        yield from (future.result() for future in started)
