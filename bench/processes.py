"""Runs programs, and reads what they cost from /proc."""

import contextlib
import functools
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent

T = TypeVar("T")


class BenchError(Exception):
    """Something went wrong, so no figure may be reported."""


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def clean_environment(**extra: str) -> dict[str, str]:
    """Without the variables that would configure a server or a client behind the benchmark's back."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("ECTYPE_", "PG", "REDIS"))}
    return kept | extra


def command(*words: object, stdin: str = "", show_progress: bool = False, **variables: str) -> str:
    """Returns the program's standard output."""
    done = subprocess.run(
        [str(word) for word in words],
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=None if show_progress else subprocess.PIPE,
        text=True,
        env=clean_environment(**variables),
    )
    if done.returncode != 0:
        said = done.stderr or done.stdout[-1000:]
        raise BenchError(f"{words[0]} ended with status {done.returncode}\n{said}".rstrip())
    return done.stdout


def install_packages(name: str) -> None:
    script = 'source "$1" && install_packages "$2"'
    command("bash", "-ec", script, "bash", ROOT / "scripts/lib/setup.sh", name, show_progress=True)


@functools.cache
def native_program(*sources: str) -> Path:
    """Compiles these files of native/ into a program that is named after the first."""
    install_packages("bench-reads")
    program = ROOT / "build/bench" / sources[0]
    program.parent.mkdir(parents=True, exist_ok=True)
    files = [ROOT / f"bench/native/{source}.c" for source in sources]
    command("gcc", "-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-o", program, *files)
    return program


def reported(pattern: str, output: str) -> str:
    if not (found := re.search(pattern, output)):
        raise BenchError(f"found no {pattern!r} in:\n{output}")
    return found[1]


def wait_for(attempt: Callable[[], T | None], what: str, seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while (outcome := attempt()) is None:
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return outcome


def stat_fields(pid: int) -> list[str]:
    """Those after the program's name: the first is field 3 of proc(5)."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def family(root_pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdecimal()):
        with contextlib.suppress(OSError):  # it has just ended
            children.setdefault(int(stat_fields(pid)[1]), []).append(pid)
    members = [root_pid]
    for member in members:
        members += children.get(member, [])
    return members


def cpu_seconds(root_pid: int) -> float:
    """User and system time of a process, its threads and its descendants, living or ended."""

    # An ended child's time moves to its parent, so a count holds only if the family stayed the same.
    def count() -> float | None:
        members = family(root_pid)
        try:
            ticks = sum(int(number) for pid in members for number in stat_fields(pid)[11:15])
        except OSError:
            return None
        return ticks / os.sysconf("SC_CLK_TCK") if members == family(root_pid) else None

    return wait_for(count, f"the CPU time of process {root_pid}", 10)


def per_cpu_second(count: int, seconds: float) -> float:
    if seconds <= 0:
        raise BenchError("the run was too short to take any CPU time that the kernel counts")
    return count / seconds


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
