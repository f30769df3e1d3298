"""`ectype replicate` beside rclone: each uploads the data files of one stored table from a folder to MinIO.

Both run with their defaults. CPU time is the tool's alone. The table has a thousand bytes for each of --rows.
"""

import json
import resource
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.processes import BenchError, command, install_packages
from bench.results import Entrant, Figures, Options, Result, take_turns
from bench.servers import Server, psql, scratch_folder, service

KEY_ID, SECRET = "ectype", "ectype-secret"


def replicate(binary: Path, job_path: Path, source: str, replica: str, options: dict[str, str]) -> None:
    job = {
        "source-catalog": {"uri": source},
        "replica-catalog": {"uri": replica},
        "copier-options": options,
        "table-replications": [{"source-table": {"database-name": "public", "table-name": "notes"}}],
    }
    job_path.write_text(json.dumps(job))
    command(
        binary,
        "replicate",
        job_path,
        AWS_ACCESS_KEY_ID=KEY_ID,
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_SESSION_TOKEN="",
    )


def rclone(minio: Server, *words: object) -> str:
    server = ["--s3-provider=Minio", f"--s3-endpoint={minio.address}", "--config=/dev/null"]
    keys = [f"--s3-access-key-id={KEY_ID}", f"--s3-secret-access-key={SECRET}"]
    return command("rclone", *server, *keys, *words, AWS_CA_BUNDLE="")


def cpu_of_tools() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(minio: Server, size: int, upload: Callable[[str], object]) -> Figures:
    bucket = f"b{uuid.uuid4().hex}"
    rclone(minio, "mkdir", f":s3:{bucket}")
    cpu_before, start = cpu_of_tools(), time.monotonic()
    upload(bucket)
    seconds, cpu = time.monotonic() - start, cpu_of_tools() - cpu_before
    found = json.loads(rclone(minio, "size", "--json", "--include=*.csv", f":s3:{bucket}"))["bytes"]
    if found != size:
        raise BenchError(f"the bucket has {found} bytes of data, and not {size}")
    rclone(minio, "purge", f":s3:{bucket}")
    return {"MB_a_second": size / 1e6 / seconds, "CPU_seconds": cpu}


def run(options: Options) -> list[Result]:
    install_packages("bench-replicate")
    with scratch_folder() as folder:
        lake, job = folder / "lake", folder / "job.yml"
        with service("postgres") as postgres:
            rows = f"SELECT n, repeat(md5(n::text), 31) AS note FROM generate_series(1, {options.rows}) n"
            psql(postgres, f"CREATE UNLOGGED TABLE notes AS {rows}")
            replicate(options.binary, job, postgres.address, f"file://{lake}", {})
        size = sum(path.stat().st_size for path in lake.rglob("*.csv"))
        with service("minio") as minio:
            endpoint = {"s3-endpoint-uri": minio.address}
            uploads: dict[str, Callable[[str], object]] = {
                "ectype": lambda bucket: replicate(
                    options.binary, job, f"file://{lake}", f"s3://{bucket}", endpoint
                ),
                "rclone": lambda bucket: rclone(minio, "copy", lake, f":s3:{bucket}"),
            }
            entrants: list[Entrant] = [
                (Result(name), partial(measure, minio, size, upload)) for name, upload in uploads.items()
            ]
            return take_turns(entrants, options.rounds)
