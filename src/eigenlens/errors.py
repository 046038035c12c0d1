"""The exceptions that eigenlens raises. Each message names the cause and any remedy."""


class EigenlensError(Exception):
    """Base of every error that eigenlens raises on purpose."""


class InputError(EigenlensError, ValueError):
    """The data, a file or an option cannot be used as given."""


class TooLargeError(EigenlensError, MemoryError):
    """The job needs more memory than this machine has."""


class AccuracyError(EigenlensError, ArithmeticError):
    """No solver could keep the accuracy promise on this input."""
