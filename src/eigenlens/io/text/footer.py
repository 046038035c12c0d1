from eigenlens.io.grid.summary_rows import SUSPICION  # noqa: F401
