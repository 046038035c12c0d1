# h5py, which the tests need, has no build for a newer Python than the one in .python-version.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest -q -n auto --maxprocesses 8

.PHONY: demo test test-slow lint docs benchmark

demo: $(VENV)/installed
	$(BIN)/eigenlens pca examples/usarrests.csv --scale

test: $(VENV)/installed-dev
	$(PYTEST) --dist worksteal -m "not slow"

# The browsers, scikit-learn's own tests, and the kernels compiled again for a generic processor.
test-slow: $(VENV)/installed-dev
	$(PYTEST) --dist loadfile -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# mkdocstrings formats signatures with the Ruff that it finds on the path.
docs: $(VENV)/installed-docs
	PATH="$(abspath $(BIN)):$$PATH" zensical build --strict --clean

benchmark: $(VENV)/installed-dev
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install -q --no-compile -e '.[dev]'
	touch $@

$(VENV)/installed-docs: $(VENV)/installed
	$(BIN)/pip install -q --no-compile -e '.[docs]'
	touch $@
