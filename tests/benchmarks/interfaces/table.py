"""Gathers timings into one row for each piece of work and size."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

BASELINE = "Baseline"


@dataclass
class Row:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    megabytes: int = 0
    accuracy: str = ""

    def cells(self):
        baseline = median(self.seconds[BASELINE]) if BASELINE in self.seconds else None
        for column, times in self.seconds.items():
            middle = median(times)
            spread = f" ±{(max(times) - min(times)) / 2 / middle:.0%}" if times[1:] else ""
            ratio = f", {middle / baseline:.1f}×" if baseline and column != BASELINE else ""
            yield column, f"{middle:.3g}{spread}{ratio}"


class Table:
    def __init__(self):
        self._rows = defaultdict(Row)

    def row(self, work, times):
        print(f"{work}, {times}×", file=sys.stderr)
        return self._rows[work, times]

    def rows(self):
        order = list(dict.fromkeys(work for work, _ in self._rows))
        for (work, times), row in sorted(self._rows.items(), key=lambda each: (order.index(each[0][0]), each[0][1])):
            memory = f"{row.megabytes:,}" if row.megabytes else ""
            yield {"Work": work, "Size": f"{times}×", "MB": memory, "Accuracy": row.accuracy, **dict(row.cells())}
