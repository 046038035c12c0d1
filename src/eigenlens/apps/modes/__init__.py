"""Readings over times and places, as a few modes."""

from eigenlens.apps.modes.result import Modes, modes

__all__ = ["Modes", "modes"]
