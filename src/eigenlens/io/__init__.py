"""Reading and writing tables and arrays. Heavy libraries are imported only where they are used."""
