"""The one file of a database that changes. Replacing it commits an update."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from taxobayes.core.errors import DatabaseError
from taxobayes.core.files import replacing
from taxobayes.database.segment import SegmentEntry, damaged

FORMAT = 1
MANIFEST = "manifest.json"
OBJECTS = "objects"
PIECES = "pieces"  # shards built as separate jobs
MOST_SHARDS = 4096
VERSION_LIKE = re.compile(r"\d+|[0-9a-f]{6,}")


class LogEntry(NamedTuple):
    number: int  # from 1
    version: str
    date: str  # ISO 8601, UTC
    action: str
    reason: str
    genomes: int
    catalogue: str  # an object's name; empty once the version is pruned
    taxonomy: str  # likewise


class Manifest(NamedTuple):
    method: str
    parameters: dict[str, int]
    shards: int
    segments: list[SegmentEntry]  # between them, the genomes of every kept version
    log: list[LogEntry]
    tags: dict[str, int]  # to log numbers

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            fields = json.loads(path.read_bytes())
            written_in = int(fields["format"])
        except (FileNotFoundError, NotADirectoryError):
            remedy = (
                "Join its pieces with `taxobayes db finalise`"
                if (folder / PIECES).is_dir()
                else "Make or finish one with `taxobayes build`"
            )
            raise DatabaseError(f"{folder}: no database here. {remedy}.") from None
        except OSError as error:
            raise DatabaseError(f"{path}: cannot read: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise damaged(path, "is not a whole manifest") from None
        if written_in > FORMAT:
            raise DatabaseError(
                f"{path}: is in database format {written_in}, but this taxobayes reads formats up "
                f"to {FORMAT}. Upgrade taxobayes."
            )
        if fields.pop("checksum", None) != _checksum(fields):
            raise damaged(path, "its checksum is wrong")
        del fields["format"]
        fields["segments"] = [SegmentEntry(**entry) for entry in fields["segments"]]
        fields["log"] = [LogEntry(**entry) for entry in fields["log"]]
        return cls(**fields)

    def write(self, folder: Path) -> None:
        fields = {"format": FORMAT, **self._asdict()}
        fields["segments"] = [entry._asdict() for entry in self.segments]
        fields["log"] = [entry._asdict() for entry in self.log]
        with replacing(folder / MANIFEST, durable=True) as file:
            file.write(json.dumps({**fields, "checksum": _checksum(fields)}, indent=1).encode())

    @property
    def layout(self) -> str:
        """A hash of how the genomes are spread over shards and segments."""
        return _checksum([self.shards, sorted(self.segments)])[:16]

    @property
    def kept(self) -> list[LogEntry]:
        return [entry for entry in self.log if entry.catalogue]

    @property
    def objects(self) -> set[str]:
        """The names of the files that the database needs."""
        stored = {name for entry in self.kept for name in (entry.catalogue, entry.taxonomy)}
        return stored | {entry.name for entry in self.segments}

    def tags_of(self, entry: LogEntry) -> list[str]:
        return [tag for tag, number in self.tags.items() if number == entry.number]

    def find(self, version: str | None) -> LogEntry:
        """The kept version with a tag, a log number or an id that starts so; None is the latest."""
        if version is None:
            return self.log[-1]
        number = str(self.tags.get(version, version))
        found = [entry for entry in self.log if str(entry.number) == number]
        if not found and len(version) >= 6:
            found = [entry for entry in self.log if entry.version.startswith(version.lower())]
        if len({entry.version for entry in found}) > 1:
            raise DatabaseError(f"several versions start with {version}. Give more of the id.")
        if not found:
            raise DatabaseError(f"there is no version {version!r}. `taxobayes db log` lists them.")
        # A pruned entry's version lives on if another entry, such as a rollback, has it too.
        for entry in (found[-1], *reversed(self.log)):
            if entry.catalogue and entry.version == found[-1].version:
                return entry
        raise DatabaseError(f"version {version} was pruned. `taxobayes db log` lists the rest.")


def _checksum(fields: Any) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
