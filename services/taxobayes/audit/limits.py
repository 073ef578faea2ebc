"""The limits on an update's impact, and on an audit's memory."""

import math
from typing import TYPE_CHECKING

from taxobayes.core.errors import InputError, TaxobayesError, UsageError
from taxobayes.core.resources import Resources, format_size

if TYPE_CHECKING:
    from taxobayes.audit.changes import Impact


class ImpactError(TaxobayesError):
    """An update that harms more probes than it may."""

    def __init__(self, message: str, impact: "Impact") -> None:
        super().__init__(message)
        self.impact = impact


def check_memory(needed: int, resources: Resources) -> None:
    if needed > resources.memory:
        raise UsageError(
            f"auditing these labels takes {format_size(needed)} of memory, but the limit is "
            f"{format_size(resources.memory)}. Raise --max-memory."
        )


def limit_of(given: float | str | None) -> float | None:
    """A share from `0.01` or `1%`."""
    if given is None:
        return None
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share < 1:
        raise UsageError(
            f"--max-impact is a share of the probes below 100%, such as 1% or 0.01, not {given}"
        )
    return share


def check(impact: "Impact", limit: float | None, *, own_probes: bool, outcome: str = "") -> None:
    if limit is None:
        return
    if own_probes and not impact.classified:
        raise InputError(
            f"no probe has a label under version {impact.before}, so --max-impact would check "
            f"nothing. Give reads of organisms that the database holds.{outcome}"
        )
    if impact.share > limit and not math.isclose(impact.share, limit):
        most = next(it for it in impact.transitions if it.harmful)
        cause = f", because of {most.cause}" if most.cause else ""
        raise ImpactError(
            f"the impact is {impact.summary}, over the limit of {100 * limit:g}%. The largest "
            f"change is from {most.from_name} to {most.to_name}{cause}.{outcome}",
            impact,
        )
