"""Delimited text as people save it: bytes to blocks, blocks to records, records to numbers."""
