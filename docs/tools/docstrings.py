"""Prepare the docstrings for the API reference. mkdocs.yml loads this as a Griffe extension."""

import logging
import re
from typing import Any

import griffe

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class FenceExamples(griffe.Extension):
    """Markdown would take a bare doctest's prompts for a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub("```pycon\n\\g<0>\n```", obj.docstring.value)


class _Refuse(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(record.getMessage())


# A strict build stops at Zensical's own warnings, but not at those about a malformed docstring.
logging.getLogger("mkdocs.plugins").addHandler(_Refuse(logging.WARNING))
