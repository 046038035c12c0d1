"""What the figures and tables of one analysis share: its rows, its variables and their groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.apps.analysis.study import Study
from eigenlens.report.charts import CROWD, Axis, Labels, Mark, Points
from eigenlens.report.items import Flag, Grouping, Items, Names
from eigenlens.report.palette import BLUE, COLOURS
from eigenlens.wording import percent, shortened_apart

Pair = tuple[int, int]  # Two components, counted from 0.


@dataclass(frozen=True, eq=False)
class Subject:
    """`components` is how many the maps need. On a page, rows are ranked by `priority`."""

    study: Study
    components: int = 1
    priority: np.ndarray | None = None

    @cached_property
    def wide(self) -> Study:
        return self.study.widened(self.components)

    @cached_property
    def rows(self) -> Items:
        study, data = self.study, self.study.data
        groupings = {
            each.name: Grouping(each.name, each.levels, each.codes) for each in data.categories
        }
        left_out = None if data.screening is None else data.screening.left_out
        return Items(
            "row",
            Names.of(study.row_names),
            list(groupings.values()),
            None if data.group is None else groupings[data.group.name],
            Flag.if_any("has imputed values", study.missing_by_row > 0),
            Flag.if_any("left out of the fit", left_out),
            self.priority,
        )

    @cached_property
    def variables(self) -> Items:
        return Items("variable", Names.of(self.study.variables))

    @cached_property
    def supplementary(self) -> Items:
        return Items("supplementary variable", Names.of(list(self.study.data.numbers)))

    @cached_property
    def group_moments(self) -> dict[tuple[Grouping, int], tuple[np.ndarray, np.ndarray]]:
        """The mean and covariance of each group's standard scores, where it can have an ellipse."""
        scores, weights = self.wide.standard_scores[:, : self.components], self.study.weights
        moments = {}
        for grouping in self.rows.groupings:
            keys, key_of = grouping.legend
            levels = [number for number, key in enumerate(keys) if key.is_level]
            for number in levels if len(levels) <= len(COLOURS) else ():
                (rows,) = np.nonzero((key_of == number) & (weights > 0))
                shares = weights[rows] / (weights[rows].sum() or 1)
                if len(rows) >= 3 and (freedom := 1 - shares @ shares) > 0:
                    own = scores[rows]
                    own -= (centre := shares @ own)
                    moments[grouping, number] = centre, (own.T * shares) @ own / freedom
        return moments

    def title(self, component: int) -> str:
        return f"PC{component + 1} ({percent(self.study.spectrum.variance_ratios[component])})"

    def axis(self, component: int, limits: tuple[float, float]) -> Axis:
        return Axis(self.title(component), limits, f"PC{component + 1}", zero=True)

    def points(self, x: np.ndarray, y: np.ndarray, faded: bool = False) -> Points:
        """Every row. The more there are, the smaller and the more see-through."""
        size = float(np.clip(16 / len(x) ** 0.25, 1.5, 5.5)) * (0.8 if faded else 1)
        opacity = (0.45 if len(x) > CROWD else 0.85) * (0.65 if faded else 1)
        return Points(x, y, self.rows, size=size, opacity=opacity)

    def labels(
        self, x: np.ndarray, y: np.ndarray, rows: np.ndarray, colour: str = BLUE
    ) -> list[Mark]:
        """The names of some rows, beside their points, which in a crowd must be drawn larger."""
        rows = rows[[bool(self.study.row_names[row]) for row in rows]]
        names = shortened_apart(self.rows.names.at(rows.tolist()), 24)
        larger = [Points(x[rows], y[rows], self.rows, rows, colour)] * (len(x) > CROWD)
        return [*larger, Labels(x[rows], y[rows], names, of=self.rows, items=rows)]
