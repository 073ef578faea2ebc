"""What every step of one update works with."""

from pathlib import Path
from typing import NamedTuple

from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.database.manifest import OBJECTS
from taxobayes.methods.method import Method


class Workshop(NamedTuple):
    folder: Path
    method: Method
    resources: Resources
    progress: Progress

    @property
    def objects(self) -> Path:
        return self.folder / OBJECTS
