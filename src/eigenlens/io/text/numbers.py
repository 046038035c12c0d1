from eigenlens.io.grid.numbers import MISSING as GAPS  # noqa: F401
from eigenlens.io.grid.numbers import find_mark, is_number, parse  # noqa: F401
