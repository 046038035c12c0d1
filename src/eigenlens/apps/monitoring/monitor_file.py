from eigenlens.apps.monitoring.result import read  # noqa: F401
