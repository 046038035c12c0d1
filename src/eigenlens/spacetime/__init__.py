"""Readings over times and places, as a few modes."""

from eigenlens.spacetime.result import Modes, modes

__all__ = ["Modes", "modes"]
