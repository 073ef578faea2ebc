"""Reports from saved results, with no database."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from taxobayes.api.arguments import output_path
from taxobayes.core.errors import UsageError
from taxobayes.core.files import write_files
from taxobayes.core.resources import Resources
from taxobayes.reports.abundance import Abundance
from taxobayes.reports.evidence import SUFFIX, Evidence, load_evidence
from taxobayes.reports.formats import FORMATS, Subject
from taxobayes.reports.profile import Profile, chosen_rank

_DEFAULT_FORMATS = ("kreport", "abundance", "html")


def report(
    result: str | Path,
    out: str | Path,
    *,
    formats: str | Sequence[str] = (),
    rank: str | None = None,
    min_confidence: float | None = None,
    threads: int | None = None,
) -> list[Path]:
    """Writes formats of a result to files whose names begin with `out`, and returns them."""
    paths = {name: output_path(out, FORMATS[name].suffix) for name in _names(formats)}
    saved = load_evidence(result, min_confidence, Resources.of(threads).threads)
    rank = chosen_rank(saved.tree, rank)
    _spare_classified_files(saved, rank, out, paths)
    subject = Subject(saved, rank, Profile.of(saved, rank))
    return write_files({path: FORMATS[name].write(subject) for name, path in paths.items()})


def abundances(
    result: str | Path,
    *,
    rank: str | None = None,
    min_confidence: float | None = None,
    threads: int | None = None,
) -> list[Abundance]:
    """The rows of a result's abundance table, most reads first."""
    saved = load_evidence(result, min_confidence, Resources.of(threads).threads)
    return Profile.of(saved, chosen_rank(saved.tree, rank)).rows


def _names(formats: str | Sequence[str]) -> Sequence[str]:
    given = formats if isinstance(formats, str) else ",".join(formats)
    names = re.findall(r"[^\s,;]+", given.lower().replace("_", "-"))
    if unknown := [name for name in names if name not in (*FORMATS, "all")]:
        raise UsageError(f"there is no format {unknown[0]!r}. Choose {', '.join(FORMATS)} or all")
    return list(FORMATS) if "all" in names else names or _DEFAULT_FORMATS


def _spare_classified_files(
    saved: Evidence, rank: str, out: str | Path, paths: Mapping[str, Path]
) -> None:
    """The files that `classify` wrote must stay true to one another and to their run record."""
    record, evidence = Path(f"{out}.run.json"), Path(f"{out}{SUFFIX}")
    if not record.exists():
        return
    same = evidence.exists() and evidence.samefile(saved.path)
    same = same and saved.rule == load_evidence(evidence).rule
    for name in ("calls", "kreport", "abundance"):
        unchanged = same and (name != "abundance" or rank == chosen_rank(saved.tree, None))
        if name in paths and paths[name].exists() and not unchanged:
            raise UsageError(f"{paths[name]} belongs to the run in {record}. Give another --out")
