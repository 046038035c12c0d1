"""Handing a dataset to a Dask cluster, whose workers read the files themselves."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.arrays import SparseFile
from eigenlens.tables.dataset import Dataset

_CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str, dataset: Dataset) -> Iterator[Any]:
    """Connect to the scheduler at `address`, and give the dataset as a Dask collection."""
    if dataset.spool is not None:
        raise InputError("a cluster cannot read a pipe; save the data where its workers see it")
    if isinstance(dataset.shards[0], SparseFile):
        raise InputError("a sparse file cannot be read in parts; leave out --scheduler")
    try:
        from distributed import Client, KilledWorker

        collection = _as_collection(dataset)
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'eigenlens[dask]'") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; check the address, such as tcp://host:8786"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the scheduler at {address} has no workers; start some") from error
        try:
            yield collection
        except (KilledWorker, CancelledError) as error:
            raise InputError(
                f"the cluster at {address} lost the work; check in its logs that the workers have "
                "enough memory and this version of eigenlens"
            ) from error


def _as_collection(dataset: Dataset) -> Any:
    import dask

    parts = dataset.parts()
    if dataset.is_array:
        import dask.array as da

        dtype = np.result_type(
            *{next(shard.read((), ()))[0].values.dtype for shard in dataset.shards}
        )
        load = dask.delayed(_load_array, traverse=False)
        return da.concatenate(
            [
                da.from_delayed(load(part.load, dtype), (part.n_rows, part.n_columns), dtype)
                for part in parts
            ]
        )
    import dask.dataframe as dd

    # Types may differ between parts, as when one has a missing value among integers.
    meta = _as_pandas(next(dataset.batches(labels=False)).values[:0], dataset.columns)
    loaders = [part.load for part in parts]
    return dd.from_map(
        _load_frame, loaders, args=[dataset.columns], meta=meta, enforce_metadata=False
    )


def _load_array(load: Any, dtype: np.dtype) -> np.ndarray:
    return np.array(load(), dtype)


def _load_frame(load: Any, names: tuple[str, ...]) -> Any:
    return _as_pandas(load(), names)


def _as_pandas(values: Any, names: tuple[str, ...] | None) -> Any:
    import pandas as pd

    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, columns=names)
    return pd.DataFrame({column.name: column.to_numpy() for column in values.get_columns()})
