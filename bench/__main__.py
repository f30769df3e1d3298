"""The command line of bench/run."""

import argparse
import dataclasses
import json
import signal
import sys
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from bench import analytics, clone, cluster, freshness, ingest, memory, reads, replicate, restart, tpch
from bench.processes import ROOT, BenchError, command
from bench.results import Options, Result, describe_machine, failures, format_table, noting_failure
from bench.workloads import ROWS_MIN, SCANS

BENCHMARKS = {
    "memory": memory.run,
    "ingest": ingest.run,
    "freshness": freshness.run,
    "restart": restart.run,
    "clone-postgres": clone.run_postgres,
    "clone-mariadb": clone.run_mariadb,
    "clone-follow": clone.run_follow,
    "s3-upload": replicate.run,
    "growth": analytics.run_growth,
    "beside-scan": analytics.run_beside_scan,
    "tpch": tpch.run,
    "cluster-tpch": tpch.run_cluster,
    "cluster-memory": cluster.run_memory,
    "cluster-reads": cluster.run_reads,
    "cluster-ingest": cluster.run_ingest,
}
GROUPS = {"reads": list(reads.BENCHMARKS), "scans": list(SCANS)}
NAMES = [*reads.BENCHMARKS, *BENCHMARKS]


def contenders(text: str) -> list[str]:
    for name in text.split(","):
        if name not in reads.CONTENDERS:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(reads.CONTENDERS)}")
    return text.split(",")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Runs benchmarks beside ectype's peers, on servers of their own."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)} [all]")
    parser.epilog = " ".join(f"'{group}' stands for {', '.join(names)}." for group, names in GROUPS.items())
    parser.add_argument(
        "--only",
        type=contenders,
        default=[name for name in reads.CONTENDERS if name != "cluster"],
        metavar="A,B",
        help=f"contenders in reads and memory: {', '.join(reads.CONTENDERS)} [all but cluster]",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every round's figures here")
    parser.add_argument("--binary", type=Path, metavar="FILE", help="measure this ectype and build none")
    for flag, default, meaning in [
        ("--rows", 1_000_000, "rows in the table"),
        ("--events", 1_000_000, "change events to ingest"),
        ("--connections", 16, "clients reading at once"),
        ("--seconds", 2, "length of each round of reads"),
        ("--rounds", 3, "rounds, of which the median is shown"),
    ]:
        parser.add_argument(flag, type=positive, default=default, metavar="N", help=f"{meaning} [{default}]")
    arguments = parser.parse_args()
    arguments.names = [name for word in arguments.names or NAMES for name in GROUPS.get(word, [word])]
    for name in arguments.names:
        if name not in NAMES:
            parser.error(f"there is no benchmark {name!r}; choose from {', '.join([*GROUPS, *NAMES])}")
        if name in reads.BENCHMARKS and arguments.rows < ROWS_MIN:
            parser.error(f"{name} needs at least {ROWS_MIN} rows")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    return arguments


def run_each(names: list[str], options: Options) -> Generator[tuple[str, list[Result]], None, None]:
    if sharing_servers := [name for name in names if name in reads.BENCHMARKS]:
        with noting_failure("reads"):
            yield from reads.run(sharing_servers, options)
    for name in filter(BENCHMARKS.__contains__, names):
        with noting_failure(name):
            yield name, BENCHMARKS[name](options)


def run_all(arguments: argparse.Namespace) -> None:
    if not arguments.binary:
        command(ROOT / "scripts/build", show_progress=True)
    options = Options(
        binary=(arguments.binary or ROOT / "build/ectype").resolve(),
        rows=arguments.rows,
        events=arguments.events,
        connections=arguments.connections,
        seconds=arguments.seconds,
        rounds=arguments.rounds,
        only=arguments.only,
    )
    machine = describe_machine()
    print(f"{machine['cores']} cores of {machine['processor']}, shared by servers and clients")
    results: dict[str, object] = {}
    report = {
        "machine": machine,
        "options": dataclasses.asdict(options),
        "results": results,
        "failures": failures,
    }

    def save() -> None:
        if arguments.json:
            arguments.json.write_text(json.dumps(report, indent=2, default=str) + "\n")

    with closing(run_each(arguments.names, options)) as outcomes:
        for name, outcome in outcomes:
            if outcome:
                print(f"\n{format_table(name, outcome)}", flush=True)
                results[name] = [result.as_json() for result in outcome]
                save()
    save()
    if failures:
        raise BenchError("\n  ".join(["these have no figures:", *failures]))


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        run_all(arguments)
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


sys.exit(main())
