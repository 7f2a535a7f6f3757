"""Results, and their table."""

from typing import NamedTuple

from benchmarks.markdown import markdown_table, number


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""

    @property
    def strain(self):
        """Above 1 where the goal is missed, and 0 where there is none."""
        if self.at_least:
            return self.at_least / self.value
        return self.value / self.at_most if self.at_most else 0

    def cells(self):
        limit = self.at_most or self.at_least
        goal = f"at {'most' if self.at_most else 'least'} {number(limit)}{self.unit}" if limit else ""
        missed = f"{self.strain:.1f} times" if self.strain > 1 else ""
        return [self.name, number(self.value) + self.unit, goal, missed, self.note]


def table(figures):
    rows = [figure.cells() for figure in sorted(figures, key=lambda figure: -figure.strain)]
    return markdown_table(["", "measured", "goal", "missed by", "note"], rows)
