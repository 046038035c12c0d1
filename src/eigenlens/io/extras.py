"""Importing a library that only an extra of eigenlens installs."""

from importlib import import_module
from types import ModuleType

from eigenlens.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """The module, or an error that says what `purpose` needs and how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs {module}; pip install 'eigenlens[{extra}]'") from error
