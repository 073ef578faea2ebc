"""What the command line and Python programs call. docs/python.md has examples."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
    from taxobayes.api.extracting import extract as extract
    from taxobayes.api.merging import merge as merge
    from taxobayes.api.opening import open_classifier as open_classifier
    from taxobayes.api.opening import open_database as open_database
    from taxobayes.api.remote import RemoteClassifier as RemoteClassifier
    from taxobayes.api.remote import RemoteDatabase as RemoteDatabase
    from taxobayes.api.reporting import report as report
    from taxobayes.api.scattering import combine as combine
    from taxobayes.api.scattering import score as score
    from taxobayes.audit.changes import Impact as Impact
    from taxobayes.audit.limits import ImpactError as ImpactError
    from taxobayes.coordinator.results import Summary as Summary
    from taxobayes.core.errors import TaxobayesError as TaxobayesError
    from taxobayes.reports.read_calls import ReadCall as ReadCall
    from taxobayes.rpc.client import Client as Client
    from taxobayes.trainer.draft import Change as Change

# Each is imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Change": "trainer.draft",
    "Classifier": "api.classifying",
    "Client": "rpc.client",
    "Database": "api.databases",
    "Evaluation": "api.evaluating",
    "Impact": "audit.changes",
    "ImpactError": "audit.limits",
    "Outcome": "api.evaluating",
    "ReadCall": "reports.read_calls",
    "RemoteClassifier": "api.remote",
    "RemoteDatabase": "api.remote",
    "Summary": "coordinator.results",
    "TaxobayesError": "core.errors",
    "audit_boundary": "api.auditing",
    "audit_impact": "api.auditing",
    "audit_labels": "api.auditing",
    "build": "api.databases",
    "combine": "api.scattering",
    "extract": "api.extracting",
    "finalise": "api.databases",
    "merge": "api.merging",
    "open_classifier": "api.opening",
    "open_database": "api.opening",
    "report": "api.reporting",
    "score": "api.scattering",
    "simulate": "api.evaluating",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"taxobayes.{_HOMES[name]}"), name)
