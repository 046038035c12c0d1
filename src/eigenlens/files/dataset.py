"""The two openers that the manual names by this path."""

from eigenlens.tables.dataset import dataset_of_table, open_dataset

__all__ = ["dataset_of_table", "open_dataset"]
