"""The tables in docs/methods/combinations.md, tried cell by cell."""

import itertools
import re
from functools import cache
from pathlib import Path

import array_api_strict as xp
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import eigenlens as el

pytestmark = pytest.mark.filterwarnings("ignore:empty rows")


def read_table(text):
    header, _, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in text.splitlines()
    )
    return {name: dict(zip(header[1:], cells, strict=True)) for name, *cells in rows}


PAGE = (Path(__file__).parents[1] / "docs" / "methods" / "combinations.md").read_text()
OPTIONS, INPUTS, REFUSALS = map(read_table, re.findall(r"(?m)(?:^\|.*\n)+", PAGE))
EMPTY_ROWS = [3, 30, 31]


def saved(X):
    np.save("rows.npy", X)
    return "rows.npy"


KINDS = {
    "array": lambda X: X,
    "masked array": lambda X: np.ma.array(np.nan_to_num(X, nan=9e9), mask=np.isnan(X)),
    "complex array": lambda X: X * 1j,
    "table": lambda X: pd.DataFrame(X, columns=list("abcde")),
    "sparse matrix": sparse.csr_array,
    "path": saved,
    "list of blocks": lambda X: [X[:20], X[20:]],
    "one-shot stream": lambda X: iter([X[:20], X[20:]]),
    "Dask array": lambda X: da.from_array(X, (20, -1)),
    "device array": lambda X: xp.asarray(X, device=xp.Device("device1")),
}


def numbers(model):
    return np.hstack([model.variances, np.abs(model.mean), model.column_std])


def estimated(method):
    def fit(X, weights=None, **options):
        return numbers(getattr(el.PCA(2, **options), method)(X, sample_weight=weights).model_)

    return fit


def monitored(X, **options):
    monitor = el.monitor(X, 2, **options)
    return [*numbers(monitor.model), monitor.t2_limit, monitor.q_limit, monitor.n_left_out]


FUNCTIONS = {
    "pca": lambda X, **options: numbers(el.pca(X, 2, **options)),
    "PCA.fit": estimated("fit"),
    "PCA.partial_fit": estimated("partial_fit"),
    "analyze": lambda X, **options: numbers(el.analyze(X, 2, **options).model),
    "monitor": monitored,
    "svd": lambda X, **options: np.from_dlpack(el.svd(X, 2, **options).s, device="cpu"),
}


def run(function, kind, chosen, keep_empty=True):
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=(40, 2)) @ rng.normal(size=(2, 5)) + 0.05 * rng.normal(size=(40, 5))
    X[:2] += 50 * rng.normal(size=(2, 5))
    if "missing values" in chosen:
        X[[5, 12, 25], [0, 1, 4]] = X[EMPTY_ROWS] = np.nan
    kept = ~np.isnan(X).all(axis=1) | keep_empty
    options = {name: True for name in chosen if name != "missing values"}
    if "preprocess" in chosen:
        X, options["preprocess"] = np.expm1(X / 100), "log1p"
    if "weights" in chosen:
        options["weights"] = (1 + np.arange(40) % 4)[kept]
    return FUNCTIONS[function](KINDS[kind](X[kept]), **options)


@cache
def plain(function, chosen):
    return run(function, "array", chosen, keep_empty=False)


def choices(function, kind):
    """Every set of options for `pca` of an array. Elsewhere: none, all, and all that are taken."""
    cells = {name: row[function] for name, row in OPTIONS.items() if row[function] != "–"}
    if (function, kind) == ("pca", "array"):
        return [each for size in range(7) for each in itertools.combinations(cells, size)]
    taken = [name for name, cell in cells.items() if cell == "yes"]
    taken = [name for name in taken if f"not {name}" not in INPUTS[kind][function]]
    return dict.fromkeys([(), tuple(taken), tuple(cells)])


def messages(function, kind, chosen):
    """Any of which a refusal may give."""
    cells = [OPTIONS[name][function] for name in chosen] + [INPUTS[kind][function]]
    refusing = ("no [", *(f"not {name} [" for name in chosen))
    notes = [cell.split()[-1] for cell in cells if cell.startswith(refusing)]
    return [re.escape(REFUSALS[note]["The message says"]) for note in notes]


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("function", INPUTS["array"])
def test_options_combine_or_refuse_as_the_page_says(function, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for chosen in choices(function, kind):
        if expected := messages(function, kind, chosen):
            with pytest.raises(el.InputError, match="|".join(expected)):
                run(function, kind, chosen)
            continue
        with dask.config.set(scheduler="synchronous"):
            found = run(function, kind, chosen)
        # Complex rows are filled, and judged, as twice as many real columns.
        is_alike = kind == "complex array" and "missing values" in chosen
        assert_allclose(
            found, plain(function, chosen), 1e-2 if is_alike else 1e-7, err_msg=str(chosen)
        )


def test_a_dash_is_an_argument_that_is_not_there():
    for name, row in OPTIONS.items():
        for function in (function for function, cell in row.items() if cell == "–"):
            with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
                run(function, "array", (name,))
