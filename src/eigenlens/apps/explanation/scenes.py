"""Staging an explanation's steps for the figure and for the animation."""

import os
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from eigenlens.apps.explanation import phrases
from eigenlens.apps.explanation.facts import MapFacts
from eigenlens.apps.explanation.svd_steps import SVDStep, is_drawable, rotation, stretch
from eigenlens.errors import InputError
from eigenlens.report.figure_file import write_animation
from eigenlens.report.figures import motion
from eigenlens.report.figures.canvas import Plot
from eigenlens.report.figures.motion import Stage
from eigenlens.report.figures.shapes import Scene
from eigenlens.wording import shortened

_FRAMES, _FRAME_MS, _PAUSE_MS = 18, 50, 900


def _squared(step: SVDStep, size: int) -> SVDStep:
    """The step in a space that holds both its input and its output."""
    matrix = np.zeros((size, size)) if step.kind == "stretch" else np.eye(size)
    matrix[: len(step.matrix), : step.matrix.shape[1]] = step.matrix
    return step._replace(matrix=matrix)


def _map_story(ex: MapFacts) -> tuple[Scene, list[Stage], list[SVDStep]]:
    size, columns, largest = max(*ex.matrix.shape, 2), ex.matrix.shape[1], ex.singular_values[0]
    steps = [_squared(step, size) for step in ex.steps]
    arrows = steps[0].matrix if steps[0].kind == "rotate" else np.eye(size)
    # One scale for all the panels, unless the stretch would then be too large or small to see.
    margin = 1.5 if size == 2 else 1.7
    after = max(1.2 * largest, margin) if 0.25 <= largest <= 4 or not largest else 1.2 * largest
    reach = after if 0.25 <= largest <= 4 else margin
    shape = {1: "interval", 2: "circle", 3: "sphere"}[columns]
    stages = [Stage(f"The unit {shape}", np.diag(np.arange(size) < columns) * 1.0, reach)]
    for index, step in enumerate(steps, 1):
        reach = after if step.kind == "stretch" else reach
        stages.append(Stage(f"{index}. {step.text}", step.matrix @ stages[-1].matrix, reach))
    if (pairs := ex.eigenpairs) is not None and columns > 1:
        single = (pairs.values.imag == 0) & (pairs.directions == 1)
        stages[-1] = stages[-1]._replace(kept=np.unique(pairs.vectors.T[single].real, axis=0))
    return Scene(arrows[:columns]), stages, steps


def _data_story(ex: MapFacts) -> tuple[Scene, list[Stage], list[SVDStep]]:
    assert ex.sample is not None
    (model, white), (widen, turn) = ex.sample, ex.steps
    spreads = widen.matrix.diagonal()
    reach = 1.1 * max(np.hypot(*white.T).max(), 2)
    wide = 1.1 * max(np.hypot(*(white * spreads).T).max(), 2 * spreads[0]) or 1
    if 0.5 < wide / reach < 2:
        reach = wide = max(reach, wide)
    names = tuple(map(shortened, model.columns or ("x", "y")))
    back = rotation(turn.matrix.T)
    narrow = stretch(1 / np.where(spreads, spreads, np.inf), 2, 2)
    sample = Stage(f"2. {turn.text}; add the mean", ex.matrix, wide, model.mean, names)
    scores = Stage(f"1. {widen.text}", widen.matrix, wide)
    stages = [
        Stage("White data", np.eye(2), reach),
        scores,
        sample,
        sample._replace(title="The sample"),
        scores._replace(title=f"1. Centre, and {back.text.lower()}", names=("PC1", "PC2")),
        Stage(f"2. Divide by {phrases.numbers(spreads)}", np.diag(spreads > 0) * 1.0, reach),
    ]
    return Scene(np.eye(2), white), stages, [widen, turn, rotation(np.eye(2)), back, narrow]


def _story(ex: MapFacts) -> tuple[Scene, list[Stage], list[SVDStep]]:
    scene, stages, steps = (_map_story if ex.sample is None else _data_story)(ex)
    titles = (phrases.wrapped(stage.title.replace("the axis ", ""), 30) for stage in stages)
    return (
        scene,
        [s._replace(title="\n".join(t)) for s, t in zip(stages, titles, strict=True)],
        steps,
    )


def plot(ex: MapFacts, each_step: bool) -> Plot:
    if not is_drawable(ex.matrix):
        return motion.draw_spectra(ex.singular_values, ex.eigenvalues)
    scene, stages, steps = _story(ex)
    first, last = stages[0], stages[-1]
    if ex.sample is not None:
        caption = "Arrows: the principal axes, one standard deviation long."
        if each_step:
            return motion.draw(scene, stages, caption, rows=2)
        title = f"The first axis is at {phrases.number(steps[1].angle)}°"
        sample = stages[3]._replace(title=title, kept=steps[1].matrix.T[:1])
        return motion.draw(scene._replace(drops=True), [sample], caption)
    dashes = " Dashed: eigen-directions." * (last.kept is not None and len(last.kept) > 0)
    if each_step:
        caption = "Arrows: the right singular vectors, which end along the left ones."
        return motion.draw(scene, stages, caption + dashes)
    ends = [first._replace(title="Before", kept=last.kept), last._replace(title="After")]
    return motion.draw(Scene(first.matrix), ends, "Arrows: the unit vectors." + dashes)


def _film(stages: list[Stage], steps: list[SVDStep]) -> Iterator[tuple[Stage, int]]:
    """Each frame, in units of its own reach, with its milliseconds."""
    yield stages[0]._replace(matrix=stages[0].matrix / stages[0].reach), _PAUSE_MS
    for (before, after), step in zip(pairwise(stages), steps, strict=True):
        zoomed = step._replace(matrix=step.matrix * before.reach / after.reach)
        for frame in range(_FRAMES if step.angle == 0 else 1, _FRAMES + 1):
            share, is_last = (1 - np.cos(np.pi * frame / _FRAMES)) / 2, frame == _FRAMES
            matrix = zoomed.partway(share) @ (before.matrix / before.reach)
            still = after if is_last else after._replace(kept=None)
            yield still._replace(matrix=matrix), _PAUSE_MS if is_last else _FRAME_MS


def animate(ex: MapFacts, path: str | os.PathLike[str]) -> None:
    if not is_drawable(ex.matrix):
        raise InputError("only a real matrix of up to 3 x 3 can be animated; plot this one instead")
    scene, stages, steps = _story(ex)
    frames, times = zip(*_film(stages, steps), strict=True)
    write_animation(
        motion.frames(scene, frames), [*times[:-1], 2 * _PAUSE_MS], path, spare=ex.paths
    )
