"""From the rows of a text file or a sheet to a table: its header, its ends and its values."""
