"""Put small inputs on the code paths that the planner keeps for large ones."""

from contextlib import contextmanager

import pytest

from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import plan, solve
from eigenlens.core.sources import base, streams
from eigenlens.core.sources import in_memory as memory

SOLVERS = ("planned", "lapack", "gram", "gram16", "krylov", "krylov32")


def _first_route(solver, job):
    if solver == "lapack":
        return plan.Direct(0) if job.in_memory else None
    if solver.startswith("gram"):
        return plan.GramRoute(0, Cross.ROUNDED if solver == "gram16" else Cross.EXACT, job.compiled)
    option = plan.krylov_route(job, solver == "krylov32" and job.single, float("inf"))
    return option and option[1]


@contextmanager
def forced(solver, compiled=True):
    """Try `solver` first, on several parts, with or without the kernels."""

    def preferring(job, free_memory):
        first = None if solver == "planned" else _first_route(solver, job)
        return [first] * (first is not None) + plan.plan(job, free_memory)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solve, "plan", preferring)
        patch.setattr(solve, "is_small", lambda long, short: False)
        patch.setattr(memory, "_LEAST_PART_CELLS", 500)
        patch.setattr(streams, "_LEAST_PART_BYTES", 2000)
        for name in ("_LEAST_COMPILED_CELLS", "LEAST_COMPILED_SPARSE_CELLS"):
            patch.setattr(base, name, 0 if compiled else 1e18)
        if compiled:
            patch.setattr("eigenlens.core.blocks.compiled_dense.BEATS_BLAS", True)
        yield
