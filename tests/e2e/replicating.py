"""What the tests of replication share: job files, and a reader of stores that has none of ectype's code."""

import csv
import io
import json
import urllib.parse

from cloning import ectype

ORDERS = """
    CREATE TABLE orders (id int PRIMARY KEY, day date, region text, total numeric(8,2) NOT NULL);
    CREATE INDEX by_total ON orders (total DESC);
    INSERT INTO orders SELECT n, date '2026-01-01' + n % 3, (ARRAY['eu', 'us'])[1 + n % 2], n
        FROM generate_series(1, 12) n"""


class Folder:
    """A store. Other kinds replace `url`, files(), read() and write()."""

    options = {}

    def __init__(self, path):
        self.path, self.url = path, f"file://{path}"

    @property
    def address(self):
        """With the options that the verbs need."""
        return f"{self.url}?{urllib.parse.urlencode(self.options)}".removesuffix("?")

    def files(self):
        return sorted(str(path.relative_to(self.path)) for path in self.path.rglob("*") if path.is_file())

    def read(self, key):
        return (self.path / key).read_bytes()

    def write(self, key, data):
        (self.path / key).parent.mkdir(parents=True, exist_ok=True)
        (self.path / key).write_bytes(data)

    def manifests(self, table="public/orders"):
        return [
            key for key in self.files() if key.startswith(f"{table}/_manifests/") and key.endswith(".json")
        ]

    def manifest(self, table="public/orders"):
        return json.loads(self.read(self.manifests(table)[-1]))["table"]

    def partitions(self, table="public/orders"):
        return {tuple(each["values"]): each for each in self.manifest(table)["partitions"]}

    def data_keys(self, table="public/orders"):
        return sorted(
            f"{table}/{file['path']}" for each in self.partitions(table).values() for file in each["files"]
        )

    def ids(self, table="public/orders"):
        texts = (io.StringIO(self.read(key).decode(), newline="") for key in self.data_keys(table))
        return sorted(int(row["id"]) for text in texts for row in csv.DictReader(text))

    def orphans(self, table="public/orders"):
        needed = {*self.data_keys(table), self.manifests(table)[-1]}
        return [key for key in self.files() if key.startswith(f"{table}/") and key not in needed]


def table(name="orders", mode="FULL", strategy="UPSERT", replica=None, **source):
    source = {key.replace("_", "-"): value for key, value in source.items()}
    return {
        "replication-mode": mode,
        "replication-strategy": strategy,
        "source-table": {"database-name": "public", "table-name": name} | source,
        "replica-table": replica or {},
    }


class Job:
    """Either side is a URL or a store."""

    def __init__(self, folder, source, replica, **options):
        self.path, self.events_path = folder / "job.yml", folder / "events.jsonl"
        self.urls = [getattr(side, "url", side) for side in (source, replica)]
        self.options = getattr(source, "options", {}) | getattr(replica, "options", {})
        self.options |= {key.replace("_", "-"): value for key, value in options.items()}

    def write(self, *tables, expiry="PT0S"):
        job = {
            "source-catalog": {"name": "shop", "uri": self.urls[0]},
            "replica-catalog": {"name": "lake", "uri": self.urls[1]},
            "copier-options": self.options,
            "housekeeping": {"expired-path-duration": expiry},
            "table-replications": list(tables or [table()]),
            "file-event-listener": {"path": str(self.events_path)},
        }
        self.path.write_text(json.dumps(job, indent=1, ensure_ascii=False))  # which is YAML too
        return self.path

    def run(self, *tables, flags=(), status=0):
        """What it prints."""
        done = ectype("replicate", self.write(*tables), *flags, status=status)
        return done.stdout + done.stderr

    def housekeep(self, *tables, expiry="PT0S", flags=(), status=0):
        return ectype("housekeep", self.write(*tables, expiry=expiry), *flags, status=status).stdout

    @property
    def events(self):
        return [json.loads(line) for line in self.events_path.read_text().splitlines()]


def ids_of(server, name="orders"):
    return [key for (key,) in server.execute(f"SELECT id FROM {name} ORDER BY 1")]


def check_modes(postgres, folder, lake, mirror, keys):
    """Takes the table `orders` through all four modes."""
    postgres.execute(ORDERS)
    job, mirroring = Job(folder, postgres.url, lake), Job(folder, lake, mirror)

    def orders(mode):
        return table(mode=mode, partition_keys=keys)

    assert "no replica to update" in job.run(orders("METADATA_UPDATE"), status=1)
    job.run(orders("FULL"))
    assert lake.ids() == ids_of(postgres) and len(lake.partitions()) == (6 if keys else 1)
    success, first = job.events[-1], lake.data_keys()
    assert success["bytesReplicated"] == sum(len(lake.read(key)) for key in first)
    assert all(key.startswith(f"public/orders/{success['eventId']}/") for key in first)
    assert success["eventId"].startswith("ctp" if keys else "ctt")
    assert len(success.get("modifiedPartitions", [])) == (6 if keys else 0)

    postgres.execute("DELETE FROM orders WHERE id = 1")
    job.run(orders("FULL"))
    assert lake.ids() == ids_of(postgres) and set(first) < set(lake.orphans())

    mirroring.run(orders("METADATA_MIRROR"))
    assert mirror.manifest()["external"] and not any(key.endswith(".csv") for key in mirror.files())
    ectype("verify", postgres.url, mirror.address)
    assert "cannot be switched" in mirroring.run(orders("FULL_OVERWRITE"), status=1)
    assert "cannot be switched" in job.run(orders("METADATA_MIRROR"), status=1)

    data = lake.data_keys()
    postgres.execute("ALTER TABLE orders ADD note text; DELETE FROM orders WHERE id = 2")
    job.run(orders("METADATA_UPDATE"))
    assert lake.manifest()["columns"][-1]["name"] == "note" and lake.data_keys() == data
    assert "bytesReplicated" not in job.events[-1]
    differences = ectype("verify", postgres.url, lake.address, status=1).stdout
    assert differences.splitlines()[:-1] == ["public.orders: (id)=(2) is only in the target"]

    other_keys = [] if keys else ["region"]
    assert "other partition keys" in job.run(table(partition_keys=other_keys), status=1)
    job.run(table(mode="FULL_OVERWRITE", partition_keys=other_keys))
    assert lake.ids() == ids_of(postgres) and lake.orphans() == []
    ectype("verify", lake.address, postgres.url)
