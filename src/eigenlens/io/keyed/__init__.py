"""Files that hold arrays by name. A format is one subclass of `KeyedArray`."""
