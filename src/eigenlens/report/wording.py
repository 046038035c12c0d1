"""Moved to eigenlens.wording."""

from eigenlens.wording import *  # noqa: F403
