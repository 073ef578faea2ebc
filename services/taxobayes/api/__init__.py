"""What the command line and Python programs call. docs/python.md describes each name."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from taxobayes.api.auditing import Boundaries as Boundaries
    from taxobayes.api.auditing import audit_boundary as audit_boundary
    from taxobayes.api.auditing import audit_impact as audit_impact
    from taxobayes.api.auditing import audit_labels as audit_labels
    from taxobayes.api.classifying import Classifier as Classifier
    from taxobayes.api.databases import Database as Database
    from taxobayes.api.databases import build as build
    from taxobayes.api.databases import finalise as finalise
    from taxobayes.api.evaluating import Evaluation as Evaluation
    from taxobayes.api.evaluating import Outcome as Outcome
    from taxobayes.api.evaluating import simulate as simulate
    from taxobayes.api.extracting import Extracted as Extracted
    from taxobayes.api.extracting import extract as extract
    from taxobayes.api.merging import Merged as Merged
    from taxobayes.api.merging import merge as merge
    from taxobayes.api.opening import open_classifier as open_classifier
    from taxobayes.api.opening import open_database as open_database
    from taxobayes.api.remote import RemoteClassifier as RemoteClassifier
    from taxobayes.api.remote_database import RemoteDatabase as RemoteDatabase
    from taxobayes.api.reporting import abundances as abundances
    from taxobayes.api.reporting import report as report
    from taxobayes.api.scattering import combine as combine
    from taxobayes.api.scattering import score as score
    from taxobayes.audit.changes import Impact as Impact
    from taxobayes.audit.labels import LabelAudit as LabelAudit
    from taxobayes.audit.limits import ImpactError as ImpactError
    from taxobayes.coordinator.results import Summary as Summary
    from taxobayes.core.errors import DatabaseError as DatabaseError
    from taxobayes.core.errors import InputError as InputError
    from taxobayes.core.errors import OutputError as OutputError
    from taxobayes.core.errors import ServiceError as ServiceError
    from taxobayes.core.errors import TaxobayesError as TaxobayesError
    from taxobayes.core.errors import UsageError as UsageError
    from taxobayes.core.progress import Progress as Progress
    from taxobayes.database.diff import Diff as Diff
    from taxobayes.database.listings import GenomeRow as GenomeRow
    from taxobayes.database.listings import Version as Version
    from taxobayes.reports.abundance import Abundance as Abundance
    from taxobayes.reports.read_calls import ReadCall as ReadCall
    from taxobayes.rpc.client import Client as Client
    from taxobayes.rpc.client import Served as Served
    from taxobayes.rpc.security import Credentials as Credentials
    from taxobayes.taxonomy.tree import Taxon as Taxon
    from taxobayes.trainer.draft import Change as Change

# Each is imported on first use, so that a command pays only for what it needs.
_NAMES = {
    "api.auditing": "Boundaries audit_boundary audit_impact audit_labels",
    "api.classifying": "Classifier",
    "api.databases": "Database build finalise",
    "api.evaluating": "Evaluation Outcome simulate",
    "api.extracting": "Extracted extract",
    "api.merging": "Merged merge",
    "api.opening": "open_classifier open_database",
    "api.remote": "RemoteClassifier",
    "api.remote_database": "RemoteDatabase",
    "api.reporting": "abundances report",
    "api.scattering": "combine score",
    "audit.changes": "Impact",
    "audit.labels": "LabelAudit",
    "audit.limits": "ImpactError",
    "coordinator.results": "Summary",
    "core.errors": "DatabaseError InputError OutputError ServiceError TaxobayesError UsageError",
    "core.progress": "Progress",
    "database.diff": "Diff",
    "database.listings": "GenomeRow Version",
    "reports.abundance": "Abundance",
    "reports.read_calls": "ReadCall",
    "rpc.client": "Client Served",
    "rpc.security": "Credentials",
    "taxonomy.tree": "Taxon",
    "trainer.draft": "Change",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"taxobayes.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
