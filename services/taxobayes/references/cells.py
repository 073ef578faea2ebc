"""The values in genome tables. Each parser raises ValueError with a message for the user."""

import contextlib
import datetime
import re

from taxobayes.references.reference import LabelStatus
from taxobayes.taxonomy.taxonomy import MAX_TAXID

_STATUSES: dict[str, LabelStatus] = {
    "verified": "verified",
    "predicted": "predicted",
    "unknown": "unknown",
    "": "unknown",
}
_DATE_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def parse_id(text: str) -> str:
    if not text:
        raise ValueError("the id is empty")
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError(f"the id {text!r} holds a tab, a line break or another control character")
    return text


def parse_taxid(text: str) -> int:
    """Takes 10710, txid10710, and a spreadsheet's 10710.0 or 10,710."""
    digits = re.sub(r"(?i)^(ncbi:?)?(txid|taxon:)|[.,]00?$", "", text)
    if re.fullmatch(r"\d{1,3}[.,]000", digits):
        raise ValueError(f"the taxid {text!r} can be read in two ways; write digits alone")
    if re.fullmatch(r"\d{1,3}([., '\u2019\xa0\u202f]\d{3})+", digits):
        digits = re.sub(r"\D", "", digits)
    exponent = re.fullmatch(r"(?i)(\d)[.,](\d+)E\+(\d\d?)", digits)
    if exponent and len(exponent[2]) == int(exponent[3]):  # no digit was rounded away
        digits = exponent[1] + exponent[2]
    if not re.fullmatch("[0-9]{1,10}", digits) or not 0 < int(digits) <= MAX_TAXID:
        raise ValueError(f"{text!r} is not a taxid (a whole number from 1 to {MAX_TAXID})")
    return int(digits)


def parse_date(text: str) -> str:
    """The ISO form of a date in any common spelling that can be read in only one way."""
    if not text:
        return ""
    day = re.sub(r"[T ]\d{1,2}:\d\d.*|(?<=\d)(st|nd|rd|th)\b", "", text)
    with contextlib.suppress(ValueError):
        return datetime.date.fromisoformat(day.replace("/", "-")).isoformat()
    readings = set()
    for form in _DATE_FORMS:
        with contextlib.suppress(ValueError):
            readings.add(datetime.datetime.strptime(re.sub(r"\W+", " ", day), form).date())
    if len(readings) != 1:
        fault = "can be read in two ways" if readings else "is not a whole date"
        raise ValueError(f"the date {text!r} {fault}; write it as YYYY-MM-DD")
    return readings.pop().isoformat()


def parse_status(text: str) -> LabelStatus:
    if text.lower() not in _STATUSES:
        raise ValueError(f"the label status {text!r} is not verified, predicted or unknown")
    return _STATUSES[text.lower()]
