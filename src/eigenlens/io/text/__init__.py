"""Delimited text: bytes to blocks, and blocks to records or, by polars, straight to values."""
