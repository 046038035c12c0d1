"""The import path that the manual gives for `open_dataset` and `dataset_of_table`."""
