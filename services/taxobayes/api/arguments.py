"""Arguments as callers give them: paths as text, one item for a list, and outputs by prefix."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from taxobayes.core.files import check_writable, prefix_of

Paths: TypeAlias = str | Path | Iterable[str | Path]
Names: TypeAlias = str | int | Iterable[str | int]


def optional_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)


def paths_of(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


def names_of(given: Names) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else list(map(str, given))


def output_path(out: str | Path, suffix: str) -> Path:
    return Path(f"{prefix_of(out)}.{suffix}")


def writable_paths(out: str | Path, *suffixes: str) -> list[Path]:
    """Refuses, before any work is done, the outputs that cannot be written."""
    paths = [output_path(out, suffix) for suffix in suffixes]
    check_writable(paths)
    return paths
