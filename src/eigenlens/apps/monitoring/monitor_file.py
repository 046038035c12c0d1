"""The saved monitor: a saved model's entries and its limits. docs/monitoring.md lists them."""

import os

from eigenlens.apps.monitoring.gauge import Gauge
from eigenlens.apps.monitoring.limits import Limits
from eigenlens.apps.monitoring.result import Monitor
from eigenlens.io.archive import Archive, write_archive
from eigenlens.model.saved import model_entries, model_from
from eigenlens.statistics.diagnostics.tails import Tail

FORMAT = "eigenlens-monitor"
VERSION = 1

_LIMITS = ("t2_limit", "q_limit", "alpha", "q_rate")


def write(monitor: Monitor, path: str | os.PathLike[str]) -> None:
    limits = monitor.limits
    entries = dict(zip(_LIMITS, limits, strict=False)) | {
        "q_tail": limits.tail,
        "residual_variances": monitor.gauge.noise,
        "n_normal": limits.n,
        "n_left_out": monitor.n_left_out,
    }
    write_archive(path, FORMAT, VERSION, model_entries(monitor.model) | entries)


def read(archive: Archive) -> Monitor:
    archive.version(VERSION)
    model, n = model_from(archive), archive.entry("n_normal", "i")
    t2, q, alpha, q_rate = (archive.entry(name, "f") for name in _LIMITS)
    k, tail = len(model.variances), Tail(*archive.entry("q_tail", "f", (3,)).tolist())
    if not (min(t2, q, alpha, q_rate) > 0 and max(alpha, q_rate) < 1 and n > k):
        raise ValueError("its limits are impossible")
    noise = archive.entry("residual_variances", "f", model.mean.shape)
    gauge = Gauge(model, noise, Limits(t2, q, alpha, q_rate, tail, k, n))
    return Monitor(gauge, archive.entry("n_left_out", "i"))
