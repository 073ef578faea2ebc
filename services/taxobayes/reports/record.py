"""The run record: what was classified, against what, and how."""

import json
import time
from datetime import UTC, datetime
from typing import Any

from taxobayes import __version__
from taxobayes.core.scores import Rule
from taxobayes.database.snapshot import Legend
from taxobayes.methods import method_named
from taxobayes.reports.counts import Counts
from taxobayes.sequences.samples import Sample


def rule_record(legend: Legend, rule: Rule) -> dict[str, Any]:
    """The parts of a rule that the method has."""
    method = method_named(legend.method, legend.parameters)
    names = (*method.options, "per_read") if method.sample_step else method.options
    return {name: getattr(rule, name) for name in names}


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
        "parameters": rule_record(legend, rule),
        "sample": sample.name,
        "inputs": [files._asdict() for files in sample.runs],
        "totals": counts.totals(),
        "times": {
            "started": datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
            "seconds": round(time.time() - started, 3),
        },
    }
    return json.dumps(record, indent=2, default=str) + "\n"
