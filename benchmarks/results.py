"""What a run found, who won, and the JSON file that keeps it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from benchmarks.contenders import ESTIMATOR, OURS
from benchmarks.machine import Floor, Machine
from benchmarks.truth import ACCURATE


@dataclass(frozen=True)
class Result:
    contender: str
    is_ours: bool
    seconds: float | None = None
    error: float | None = None
    memory: int | None = None
    solver: str | None = None
    passes: float | None = None
    keeps_promise: bool | None = None
    note: str = ""  # Why there is no time.
    accurate_to: float | None = ACCURATE  # None where the error has no pass mark.

    @property
    def is_accurate(self) -> bool:
        return self.error is not None and self.error <= (self.accurate_to or self.error)


@dataclass(frozen=True)
class Comparison:
    name: str
    input: str
    results: list[Result]
    target: float | None = None
    rival: str | None = None
    floor: Floor | None = None

    @property
    def ours(self) -> Result:
        absent = Result(OURS, is_ours=True, note="not run")
        return next((result for result in self.results if result.contender == OURS), absent)

    @property
    def best_peer(self) -> Result | None:
        """The fastest accurate peer, or the fastest form of the rival that the target names."""
        peers = [r for r in self.results if not r.is_ours and r.seconds is not None]
        if self.rival:
            eligible = [peer for peer in peers if peer.contender.startswith(self.rival)]
        else:
            eligible = [peer for peer in peers if peer.is_accurate]
        return min(eligible, key=lambda peer: peer.seconds, default=None)

    @property
    def ratio(self) -> float | None:
        if self.best_peer is None or not self.ours.is_accurate:
            return None
        return self.best_peer.seconds / self.ours.seconds

    @property
    def estimator_ratio(self) -> float | None:
        """The same through `el.PCA`, where that ran too."""
        found = next((r for r in self.results if r.contender == ESTIMATOR), None)
        if self.best_peer is None or found is None or not found.is_accurate:
            return None
        return self.best_peer.seconds / found.seconds

    @property
    def share_of_floor(self) -> float | None:
        return self.floor.seconds / self.ours.seconds if self.floor and self.ours.seconds else None


@dataclass(frozen=True)
class Report:
    machine: Machine
    comparisons: list[Comparison]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        for fields in saved["comparisons"]:
            fields["results"] = [Result(**result) for result in fields["results"]]
            fields["floor"] = fields["floor"] and Floor(**fields["floor"])
        comparisons = [Comparison(**fields) for fields in saved["comparisons"]]
        return cls(Machine(**saved["machine"]), comparisons)
