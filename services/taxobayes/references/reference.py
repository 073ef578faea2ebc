"""What every source of references yields."""

from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.taxonomy import Taxonomy

LabelStatus: TypeAlias = Literal["verified", "predicted", "unknown"]


class Provenance(NamedTuple):
    source: str = ""
    released: str = ""  # an ISO date
    label_status: LabelStatus = "unknown"  # verified: a type strain or a cultured isolate


class Reference(NamedTuple):
    id: str
    label: Label
    path: Path
    spans: tuple[tuple[int, int], ...] = ()  # (start, end) bytes of a plain FASTA; () for all of it
    provenance: Provenance = Provenance()
    origin: str = ""  # for messages: "genomes.tsv row 7"


class References(NamedTuple):
    references: list[Reference]
    taxonomy: Taxonomy | None
    problems: list[str]  # one for each row or file that gave no reference
