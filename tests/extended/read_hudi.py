"""Prints a Hudi table as a pickle. It runs in the Python of `scripts/services up spark`."""

import pickle
import sys

import hudi

table = hudi.HudiTableBuilder.from_base_uri(sys.argv[1]).build()
batches = table.read()
facts = {
    "name": table.table_name,
    "type": table.table_type,
    "columns": {field.name: str(field.type) for batch in batches for field in batch.schema},
    "rows": [row for batch in batches for row in batch.to_pylist()],
}
pickle.dump(facts, sys.stdout.buffer)
