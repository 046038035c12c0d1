"""Put small inputs on the code paths that the planner keeps for large ones."""

from contextlib import contextmanager

import pytest

from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import direct, gram, krylov, plan, solve
from eigenlens.core.sources import base, streams
from eigenlens.core.sources import in_memory as memory

CROSSES = {"gram": Cross.EXACT, "gram32": Cross.SINGLE, "gram16": Cross.ROUNDED}
SOLVERS = ("default", "planned", "lapack", "gram", "gram32", "gram16", "krylov", "krylov32")


def _first_route(solver, job):
    if solver == "lapack":
        return plan.Direct(0) if job.storage.in_memory else None
    if solver.startswith("gram"):
        return plan.GramRoute(0, CROSSES[solver])
    option = plan.krylov_route(job, solver == "krylov32" and job.single, float("inf"))
    return option and option[1]


class Attempts:
    """The solvers that were put first, and those that then ran, each with whether it answered."""

    def __init__(self):
        self.offered, self.ran = 0, []

    def watching(self, module, name_of):
        function = module.solve

        def solve(*arguments, **options):
            spectrum = None
            try:
                return (spectrum := function(*arguments, **options))
            finally:
                self.ran.append((name_of(*arguments), spectrum is not None))

        return solve

    def assert_tried(self, solver):
        """It ran wherever it could. LAPACK and the float64 Gram matrix never hand over."""
        name = "krylov" if solver == "krylov32" else solver
        answers = [answered for each, answered in self.ran if each == name]
        assert len(answers) >= self.offered
        assert solver not in ("lapack", "gram") or all(answers)


@contextmanager
def forced(solver, compiled=True):
    """Try `solver` first, on several parts, with or without the kernels.

    "planned" keeps the planner's order, and "default" its shortcut for small matrices too.
    """
    attempts = Attempts()

    def preferring(job):
        first = None if solver in ("planned", "default") else _first_route(solver, job)
        attempts.offered += first is not None
        return [first] * (first is not None) + list(plan.plan(job))

    names = {cross: name for name, cross in CROSSES.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solve, "plan", preferring)
        patch.setattr(direct, "solve", attempts.watching(direct, lambda *_: "lapack"))
        patch.setattr(krylov, "solve", attempts.watching(krylov, lambda *_: "krylov"))
        patch.setattr(gram, "solve", attempts.watching(gram, lambda *given: names[given[3]]))
        if solver != "default":
            patch.setattr(solve, "is_small", lambda long, short: False)
        patch.setattr("eigenlens.core.kernels.team._LEAST_TASK_WORK", 500)
        patch.setattr(memory, "_LEAST_PART_CELLS", 500)
        patch.setattr(streams, "_LEAST_PART_BYTES", 2000)
        for name in (
            "_LEAST_COMPILED_CELLS",
            "_LEAST_COMPILED_WORK",
            "LEAST_COMPILED_SPARSE_CELLS",
        ):
            patch.setattr(base, name, 0 if compiled else 1e18)
        if compiled:
            patch.setattr("eigenlens.core.blocks.compiled_dense.BEATS_BLAS", True)
        yield attempts
