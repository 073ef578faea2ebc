"""The run record: what was classified, against what, and how."""

import json
import time
from datetime import UTC, datetime

from taxobayes import __version__
from taxobayes.core.scores import Rule
from taxobayes.database.snapshot import Legend
from taxobayes.reports.counts import Counts
from taxobayes.sequences.samples import Sample


def run_record(
    database: str, legend: Legend, rule: Rule, sample: Sample, counts: Counts, started: float
) -> str:
    record = {
        "software": {"name": "taxobayes", "version": __version__},
        "database": {
            "location": database,
            "version": legend.version,
            "method": legend.method,
            "parameters": legend.parameters,
        },
        "parameters": rule._asdict(),
        "sample": sample.name,
        "inputs": [files._asdict() for files in sample.runs],
        "totals": counts.totals(),
        "times": {
            "started": datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
            "seconds": round(time.time() - started, 3),
        },
    }
    return json.dumps(record, indent=2, default=str) + "\n"
