"""Compiled inner loops. Each module here loads Numba, so only large jobs import them."""
