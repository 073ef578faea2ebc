"""A folder of genomes from NCBI, with the table and taxonomy that a build needs."""

import contextlib
import dataclasses
import re
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.core.files import write_files, writing
from taxobayes.core.progress import Progress, silent
from taxobayes.core.tables import line_of
from taxobayes.references.downloads import DownloadError, Mirror, UnavailableError
from taxobayes.references.selection import Assembly, Criteria, choose
from taxobayes.taxonomy.taxdump import read_taxdump

_TAXDUMP = "taxdump.tar.gz"
_QUEUED = 1000  # downloads at a time, so that a large genome holds up no others
_COLUMNS = ("id", "path", "taxid", "source", "released", "label_status", "organism")


class Plan(NamedTuple):
    folder: Path
    taxonomy: Path
    assemblies: list[Assembly]
    skipped: list[str]  # why each unusable row of the summary was left out

    @property
    def table(self) -> Path:
        return self.folder / "genomes.tsv"


def plan_fetch(
    summary: str, folder: Path, criteria: Criteria, mirror: Mirror, taxonomy: Path | None = None
) -> Plan:
    """Chooses genomes from a summary: a file, or a section of the server such as refseq/viral.

    A summary or taxdump that an earlier call saved in `folder` is used again.
    """
    path = Path(summary)
    remote = not path.is_file() and re.fullmatch(r"(refseq|genbank)(/[a-z_]+)?", summary)
    if not remote and not path.is_file():
        raise InputError(f"{summary}: is neither a file nor a section such as refseq/viral")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if remote:
        path = folder / f"assembly_summary_{summary.replace('/', '_')}.txt"
        name = "assembly_summary.txt" if "/" in summary else path.name
        if not path.exists():
            mirror.download(f"/genomes/{summary}/{name}", path, None)
    if taxonomy is None:
        taxonomy = folder / _TAXDUMP
        if not taxonomy.exists():
            address = f"/pub/taxonomy/{_TAXDUMP}"
            mirror.download(address, taxonomy, mirror.checksum(f"{address}.md5", _TAXDUMP))
    skipped: list[str] = []
    assemblies = choose(path, read_taxdump(taxonomy), criteria, skipped)
    if not assemblies:
        reason = f"; {len(skipped)} rows are unusable, first {skipped[0]}" if skipped else ""
        raise InputError(f"{path}: no genome matches the choice{reason}")
    return Plan(folder, taxonomy, assemblies, skipped)


def fetch(
    plan: Plan,
    mirror: Mirror,
    *,
    connections: int = 3,
    skip_unavailable: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Downloads what the folder lacks and writes the table. Returns what had to be left out."""
    with writing(plan.folder / "genomes"):
        (plan.folder / "genomes").mkdir(exist_ok=True)
    rows: list[tuple[object, ...]] = []
    failures = []
    with contextlib.closing(_download_all(plan, mirror, connections)) as results:
        for assembly, failure in zip(plan.assemblies, results, strict=True):
            if failure:
                failures.append(failure)
            else:
                accession, taxid, organism, provenance, _ = assembly
                rows.append((accession, _file(assembly), taxid, *provenance, organism))
            progress("Downloading", len(rows) + len(failures), len(plan.assemblies))
    if failures and not (skip_unavailable and rows):
        advice = " (--skip-unavailable leaves them out)" if rows else ""
        heading = f"{len(failures)} of {len(plan.assemblies)} genomes are unavailable{advice}:"
        raise DownloadError("\n  ".join([heading, *failures]))
    write_files({plan.table: (line_of(*row) for row in [_COLUMNS, *rows])})
    return failures


def _download_all(plan: Plan, mirror: Mirror, connections: int) -> Generator[str, None, None]:
    """For each assembly, why it is unavailable, or "". Any other failure stops all transfers."""
    mirror = dataclasses.replace(mirror, stop=threading.Event())

    def download(assembly: Assembly) -> str:
        path = plan.folder / _file(assembly)
        name = f"{assembly.folder.rpartition('/')[2]}_genomic.fna.gz"
        try:
            if not path.exists():
                md5 = mirror.checksum(f"{assembly.folder}/md5checksums.txt", name)
                mirror.download(f"{assembly.folder}/{name}", path, md5)
        except UnavailableError as error:
            return str(error)
        return ""

    with ThreadPoolExecutor(connections) as pool:
        try:
            for start in range(0, len(plan.assemblies), _QUEUED):
                yield from pool.map(download, plan.assemblies[start : start + _QUEUED])
        finally:
            mirror.stop.set()


def _file(assembly: Assembly) -> str:
    return f"genomes/{assembly.accession}.fna.gz"
