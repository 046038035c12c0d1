"""The peak memory that one call adds to what is already held."""

import ctypes
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.005


@dataclass
class Peak:
    bytes: int | None = None  # Stays None where the system cannot tell.


@contextmanager
def resident_peak() -> Iterator[Peak]:
    """Growth of this process's high-water mark, which Linux lets us reset."""
    peak = Peak()
    try:
        # Pages that the warm-up freed would otherwise be reused unseen.
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        yield peak
        return
    before = _status_bytes("VmRSS")
    yield peak
    peak.bytes = max(0, _status_bytes("VmHWM") - before)


@contextmanager
def cuda_peak(device: str) -> Iterator[Peak]:
    import torch

    peak = Peak()
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    yield peak
    peak.bytes = torch.cuda.max_memory_allocated(device) - before


@contextmanager
def children_peak() -> Iterator[Peak]:
    """The whole resident size of child processes. Sampled, as `ru_maxrss` starts from ours."""
    peak, finished = Peak(0), threading.Event()

    def sample() -> None:
        while not finished.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                size = sum(child.memory_info().rss for child in psutil.Process().children())
                peak.bytes = max(peak.bytes, size)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        finished.set()
        sampler.join()


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])
