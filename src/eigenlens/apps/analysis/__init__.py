"""From a table of ids, groups and measurements to a finished principal component analysis."""
