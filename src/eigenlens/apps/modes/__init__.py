"""Readings over times and places, as a few modes."""

from eigenlens.apps.modes.entry import modes
from eigenlens.apps.modes.result import Modes

__all__ = ["Modes", "modes"]
