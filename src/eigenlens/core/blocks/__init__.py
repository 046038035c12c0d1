"""Arithmetic on one block of rows, whoever hands it out.

A block is a NumPy array, a kind of `PackedRows` or an array on another device.
"""
