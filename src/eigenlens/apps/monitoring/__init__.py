"""Checking new rows against normal ones. docs/methods/monitoring.md describes the method."""

from eigenlens.apps.monitoring.check import Check
from eigenlens.apps.monitoring.episodes import Episode
from eigenlens.apps.monitoring.result import Monitor, monitor

__all__ = ["Check", "Episode", "Monitor", "monitor"]
