"""Time, error and memory of eigenlens beside its peers. Run `python -m benchmarks --help`."""
