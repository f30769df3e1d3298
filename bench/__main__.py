"""The command line of bench/run."""

import argparse
import dataclasses
import json
import signal
import sys
from pathlib import Path

from bench import analytics, clone, cluster, freshness, ingest, memory, reads, restart, tpch
from bench.processes import ROOT, BenchError, command
from bench.results import Options, Result, describe_machine, format_table

BENCHMARKS = {
    "reads": reads.run,
    "memory": memory.run,
    "ingest": ingest.run,
    "freshness": freshness.run,
    "restart": restart.run,
    "clone-postgres": clone.run_postgres,
    "clone-mariadb": clone.run_mariadb,
    "clone-follow": clone.run_follow,
    "analytics": analytics.run,
    "growth": analytics.run_growth,
    "beside-scan": analytics.run_beside_scan,
    "tpch": tpch.run,
    "cluster-tpch": tpch.run_cluster,
    "cluster-memory": cluster.run_memory,
    "cluster-reads": cluster.run_reads,
    "cluster-ingest": cluster.run_ingest,
}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Runs benchmarks beside ectype's peers, on servers of their own."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} [all]")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every round's figures here")
    parser.add_argument("--binary", type=Path, metavar="FILE", help="measure this ectype and build none")
    for flag, default, meaning in [
        ("--rows", 1_000_000, "rows in the table"),
        ("--events", 1_000_000, "change events to ingest"),
        ("--connections", 16, "clients reading at once"),
        ("--seconds", 10, "length of each round of reads"),
        ("--rounds", 3, "rounds, of which the median is shown"),
    ]:
        parser.add_argument(flag, type=positive, default=default, metavar="N", help=f"{meaning} [{default}]")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"there is no folder {arguments.json.parent}")
    return arguments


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
    )
    machine = describe_machine()
    print(f"{machine['cores']} cores of {machine['processor']}, shared by servers and clients")
    results: dict[str, list[Result]] = {}
    for name in arguments.names or BENCHMARKS:
        results[name] = BENCHMARKS[name](options)
        print(f"\n{format_table(name, results[name])}", flush=True)
        if arguments.json:
            report = {
                "machine": machine,
                "options": dataclasses.asdict(options),
                "results": {key: [result.as_json() for result in value] for key, value in results.items()},
            }
            arguments.json.write_text(json.dumps(report, indent=2, default=str) + "\n")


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
