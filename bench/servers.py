"""Fresh servers on loopback, which are stopped and deleted when their `with` block ends."""

import itertools
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from bench.processes import ROOT, BenchError, clean_environment, command, reported, say, wait_for

QUIET_SECONDS = 1  # without a move, after which the shards have settled

Connection = psycopg.Connection[tuple[Any, ...]]


@dataclass(frozen=True)
class Server:
    address: str
    pid: int
    log: Path | None = None

    @property
    def port(self) -> int:
        return int(reported(r":(\d+)", self.address))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ectype-bench.") as folder:
        yield Path(folder)


@contextmanager
def service(name: str, **variables: str) -> Iterator[Server]:
    say(f"starting {name}")
    with scratch_folder() as folder:

        def services(verb: str) -> str:
            return command(
                ROOT / "scripts/services",
                verb,
                name,
                show_progress=True,
                SERVICES_DIR=str(folder),
                **variables,
            )

        try:
            address = services("up").split()[-1]
            pid_file = folder / name / ("data/postmaster.pid" if name == "postgres" else "pid")
            yield Server(address, int(pid_file.read_text().split()[0]), folder / name / "server.log")
        finally:
            services("down")


@contextmanager
def ectype(binary: Path, *flags: str, data: Path | None = None) -> Iterator[Server]:
    """It is killed at the end. A `data` folder that the caller gives is kept."""
    with scratch_folder() as folder, (folder / "log").open("w") as log:
        places = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", str(data or folder / "data")]
        process = subprocess.Popen(
            [binary, "serve", *places, *flags], stdout=log, stderr=log, env=clean_environment()
        )

        def address_once_ready() -> re.Match[str] | None:
            text = (folder / "log").read_text()
            if process.poll() is not None:
                raise BenchError(f"ectype ended with status {process.returncode}\n{text}")
            return re.search(r"listening for SQL on (\S+)", text) if "ready to answer" in text else None

        try:
            address = wait_for(address_once_ready, "ectype to start", 60)[1]
            yield Server(f"postgres://bench@{address}/ectype", process.pid)
        finally:
            process.kill()
            process.wait()


class Cluster(ExitStack):
    """Nodes that join one another, and are killed when its `with` block ends."""

    def __init__(self, binary: Path, kafka: Server, etcd: Server, *flags: str) -> None:
        super().__init__()
        self.binary = binary
        self.flags = ["--kafka", kafka.address, "--etcd", etcd.address, "--cluster", uuid.uuid4().hex, *flags]

    def add(self, *flags: str) -> Server:
        return self.enter_context(ectype(self.binary, *self.flags, *flags))


def connect(server: Server) -> Connection:
    return psycopg.connect(server.address, autocommit=True, prepare_threshold=None)


def psql(server: Server, sql: str, stdin: str = "") -> str:
    return command("psql", "--no-psqlrc", "-qAt", "-c", sql, server.address, stdin=stdin).strip()


def settled_homes(node: Server) -> dict[str, str]:
    before, now = None, ""
    while before != now:
        time.sleep(QUIET_SECONDS)
        before, now = now, psql(node, "SELECT shard, node FROM ectype.shards")
    return dict(line.split("|") for line in now.splitlines())


def redis_tool(tool: str, server: Server, *words: object, stdin: str = "") -> str:
    host, port = server.address.split(":")
    return command(tool, "-h", host, "-p", port, *words, stdin=stdin).strip()


def redis_pipe(server: Server, commands: Iterable[str]) -> None:
    lines = (f"{line}\r\n" for line in commands)
    while batch := "".join(itertools.islice(lines, 1_000_000)):
        redis_tool("redis-cli", server, "--pipe", stdin=batch)
