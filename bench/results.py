"""What a benchmark is given, and what it hands back."""

import os
import platform
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.processes import BenchError

failures: list[str] = []


@dataclass(frozen=True)
class Options:
    binary: Path
    rows: int
    events: int
    connections: int
    seconds: int
    rounds: int
    only: list[str]  # the contenders


Figures = dict[str, float]


@dataclass
class Result:
    """One contender's figures, round by round."""

    name: str
    rounds: list[Figures] = field(default_factory=list)
    route: str = ""  # how the server was asked

    def medians(self) -> Figures:
        return {key: statistics.median(figures[key] for figures in self.rounds) for key in self.rounds[0]}

    def spread(self, key: str) -> float:
        """Half the distance from the lowest round to the highest, as a share of the median."""
        values, median = [figures[key] for figures in self.rounds], self.medians()[key]
        return (max(values) - min(values)) / 2 / abs(median) if median else 0

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "route": self.route, "median": self.medians(), "rounds": self.rounds}


Entrant = tuple[Result, Callable[[], Figures]]


@contextmanager
def noting_failure(what: str) -> Iterator[None]:
    """Lets the run go on to what else it has to measure. It will end with status 1."""
    try:
        yield
    except Exception as error:
        failures.append(f"{what}: {error if isinstance(error, BenchError) else repr(error)}")
        print(f"error: {failures[-1]}", file=sys.stderr, flush=True)


def take_turns(entrants: list[Entrant], rounds: int) -> list[Result]:
    """One that fails in any round has no result."""
    for number in range(rounds):
        for result, one_round in entrants:
            if len(result.rounds) == number:
                with noting_failure(result.name):
                    result.rounds.append(one_round())
    return [result for result, _ in entrants if len(result.rounds) == rounds]


def format_figure(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 999.5 else f"{figure:.3g}"


def format_row(result: Result) -> list[str]:
    cells = [f"{result.name} ({result.route})" if result.route else result.name]
    for key, median in result.medians().items():
        spread = f" {f'±{result.spread(key):.0%}':>5}" if len(result.rounds) > 1 else ""
        cells.append(format_figure(median) + spread)
    return cells


def format_table(title: str, results: list[Result]) -> str:
    rows = [[title, *(key.replace("_", " ") for key in results[0].rounds[0])], *map(format_row, results)]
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
