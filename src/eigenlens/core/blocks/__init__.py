"""Arithmetic on one block of rows, whoever hands it out.

A block is a NumPy array, a `Columns`, a `SparseRows` or an array on another device.
"""
