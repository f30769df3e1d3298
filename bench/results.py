"""What a benchmark is given, and what it hands back."""

import os
import platform
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    binary: Path
    rows: int
    events: int
    connections: int
    seconds: int
    rounds: int


Figures = dict[str, float]


@dataclass
class Result:
    """One contender's figures, round by round."""

    name: str
    rounds: list[Figures] = field(default_factory=list)

    def medians(self) -> Figures:
        return {key: statistics.median(figures[key] for figures in self.rounds) for key in self.rounds[0]}

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "median": self.medians(), "rounds": self.rounds}


def format_figure(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 999.5 else f"{figure:.3g}"


def format_table(title: str, results: list[Result]) -> str:
    rows = [[title, *(key.replace("_", " ") for key in results[0].rounds[0])]]
    rows += [[result.name, *map(format_figure, result.medians().values())] for result in results]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def describe_machine() -> dict[str, object]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": core_count(),
        "kernel": platform.release(),
        "load_before": os.getloadavg()[0],
    }
