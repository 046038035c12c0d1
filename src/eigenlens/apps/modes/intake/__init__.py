"""The steps from an analyst's table to a grid. `modes.reading` runs them."""
