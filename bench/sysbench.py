"""The real sysbench's read-only test, for the servers that speak PostgreSQL's protocol."""

import urllib.parse

from bench.load import Load
from bench.processes import BenchError, command, reported
from bench.results import Options
from bench.servers import Server


def run(server: Server, options: Options, seconds: float) -> Load:
    """It counts transactions. Its keys are uniform, as in the other workloads, and it reports no median."""
    url = urllib.parse.urlsplit(server.address)
    output = command(
        *("sysbench", "oltp_read_only", "--db-driver=pgsql", "--pgsql-host=127.0.0.1"),
        *(f"--pgsql-port={url.port}", f"--pgsql-user={url.username}", f"--pgsql-db={url.path[1:]}"),
        *(f"--table-size={options.rows}", f"--threads={options.connections}", "--rand-type=uniform"),
        *(f"--time={max(1, round(seconds))}", "--percentile=99", "run"),
    )
    if reported(r"ignored errors:\s+(\d+)", output) != "0":
        raise BenchError(f"sysbench met errors:\n{output}")
    return Load(
        int(reported(r"transactions:\s+(\d+)", output)),
        float(reported(r"total time:\s+([\d.]+)", output)),
        None,
        float(reported(r"99th percentile:\s+([\d.]+)", output)),
    )
