"""Finding the columns that sort a table's rows into groups."""

from collections.abc import Sequence

from eigenlens.io import roles
from eigenlens.io.shard import Shard


def find_groups(shards: Sequence[Shard], set_aside: dict[str, str]) -> tuple[str, ...]:
    """Those named like groups come first, and then those with the fewest different values."""
    # The rows that decided the roles may all be of one group, which made it look like any text.
    names = [name for name, role in set_aside.items() if role in (roles.GROUP, roles.TEXT)]
    levels: dict[str, set[object]] = {name: set() for name in names}
    rows = 0
    for batch, _ in (batch for shard in shards if names for batch in shard.read((), names)):
        assert batch.labels is not None
        rows += batch.labels.height
        for column in batch.labels:
            found = column.alias("").drop_nulls().unique().head(roles.MOST_GROUPS + 1)
            levels[column.name].update(cell for cell in found if cell == cell)
        if all(len(seen) > 1 for seen in levels.values()):
            break
    groups = [
        name
        for name, seen in levels.items()
        if len(seen) > 1 and (set_aside[name] == roles.GROUP or roles.are_groups(len(seen), rows))
    ]
    return tuple(sorted(groups, key=lambda name: (-roles.group_rank(name), len(levels[name]))))
