"""The columns of a dataset that have a part other than being measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.io import roles
from eigenlens.tables import labels
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import as_text, holds_numbers, read_ids, read_labels, read_numbers  # noqa: F401
from eigenlens.tables.selection import SUPPLEMENTARY, WEIGHTS


class Parts(NamedTuple):
    """What the user says of the columns, by name. What is left open is found out."""

    id: str | None = None
    columns: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    group: str | None = None
    supplementary: Sequence[str] = ()
    weights: str | None = None

    def assign(self, dataset: Dataset) -> Dataset:
        """The dataset with these columns set aside, each as what it is."""
        parts = dict.fromkeys(self.supplementary, SUPPLEMENTARY)
        for name, part in ((self.weights, WEIGHTS), (self.group, roles.GROUP)):
            if name is not None:
                parts[name] = part
        chosen = dataset.assign(id=self.id, columns=self.columns, exclude=self.exclude, aside=parts)
        chosen.require_measurements()
        return chosen


def read_weights(dataset: Dataset, parts: Parts) -> np.ndarray | None:
    return labels.read_weights(dataset, parts.weights)
