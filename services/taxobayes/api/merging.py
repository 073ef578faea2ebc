"""Many samples' results as one table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from taxobayes.api.arguments import output_path
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.files import check_writable, write_files
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.reports.biom import biom_table
from taxobayes.reports.evidence import SUFFIX, load_evidence
from taxobayes.reports.matrix import Matrix, bray_curtis, distance_table, sample_table, taxon_table
from taxobayes.reports.page import html_report
from taxobayes.reports.profile import Profile, caveats, chosen_rank, joined_tree
from taxobayes.taxonomy.tree import Tree

SAMPLE_LIMIT = 10_000  # the distances grow with its square
_SUFFIXES = ("reads.tsv", "shares.tsv", "braycurtis.tsv", "samples.tsv", "biom", "html")


class Merged(NamedTuple):
    samples: list[str]
    taxa: int
    paths: list[Path]
    caveats: list[str]  # what, other than their reads, can make the samples differ


def merge(
    results: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    rank: str | None = None,
    min_confidence: float | None = None,
    mixed_databases: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Merged:
    """Each result is a prefix that `classify` was given, an evidence file or a folder of them."""
    paths = [output_path(out, suffix) for suffix in _SUFFIXES]
    sources = list(_sources([results] if isinstance(results, str | Path) else results))
    if not 0 < len(sources) <= SAMPLE_LIMIT:
        raise UsageError(f"merge takes from 1 to {SAMPLE_LIMIT:,} samples, not {len(sources):,}")
    check_writable(paths)
    threads = Resources.of(threads).threads
    profiles: list[Profile] = []
    origins: dict[str, Path] = {}
    trees: dict[str, Tree] = {}
    rank = chosen_rank(load_evidence(sources[0]).tree, rank)
    for source in sources:
        saved = load_evidence(source, min_confidence, threads)
        if saved.legend.version not in trees:
            if trees and not mixed_databases:
                raise InputError(
                    f"{saved.path} is from database version {saved.legend.version}, but "
                    f"{origins[profiles[0].name]} is from {profiles[0].version}, so their "
                    "differences may be the database's. Classify all samples against one "
                    "version, or give --mixed-databases"
                )
            trees[saved.legend.version] = saved.tree
        profiles.append(profile := Profile.of(saved, rank))
        if profile.name in origins:
            raise InputError(
                f"{origins[profile.name]} and {saved.path} are both the sample {profile.name!r}. "
                "Each sample needs its own name, which is the last part of classify's --out"
            )
        origins[profile.name] = saved.path
        progress("Reading the results", len(profiles), len(sources))

    tree, names = joined_tree(trees.values()), list(origins)
    matrix = Matrix.of(tree, profiles)
    distances = bray_curtis(matrix)
    contents = (
        taxon_table(tree, names, matrix, matrix.reads),
        taxon_table(tree, names, matrix, matrix.shares),
        distance_table(names, distances),
        sample_table(profiles),
        [biom_table(tree, profiles, matrix)],
        [html_report(Path(out).name, tree, rank, profiles, distances)],
    )
    write_files(dict(zip(paths, contents, strict=True)))
    return Merged(names, matrix.nodes.size, paths, caveats(profiles))


def _sources(results: Iterable[str | Path]) -> Iterator[str | Path]:
    for result in results:
        if not Path(result).is_dir() or Path(f"{result}{SUFFIX}").is_file():
            yield result
        elif found := sorted(Path(result).glob(f"[!.]*{SUFFIX}")):
            yield from found
        else:
            raise InputError(f"{result}: holds no *{SUFFIX} file. Give the folder of the results")
