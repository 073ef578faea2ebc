"""What every experiment does: train, simulate, classify and score, in a scratch folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.errors import InputError
from taxobayes.core.files import Outputs
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.samples import Design, Origin
from taxobayes.evaluation.scoring import SIX_RANKS, Tally, tallies
from taxobayes.methods.method import Method
from taxobayes.references.reference import References
from taxobayes.reports.evidence import Evidence, load_evidence
from taxobayes.sequences.reads import ReadFiles
from taxobayes.trainer import building
from taxobayes.trainer.adding import Admission
from taxobayes.trainer.trainer import Trainer
from taxobayes.trainer.workshop import Workshop

Options: TypeAlias = Mapping[str, float | None]


class Classify(Protocol):
    """Classifies just as users do, sample step and memory limit included."""

    def __call__(self, database: str, files: ReadFiles, out: Path, options: Options) -> None: ...


class TestSet(NamedTuple):
    files: dict[str, Path]  # by kind of read
    truth: I64  # the node of each read, the same in every file


class Lab(NamedTuple):
    scratch: Path
    resources: Resources
    progress: Progress
    classify: Classify

    def build(self, name: str, method: Method, references: References) -> Path:
        shop = Workshop(self.scratch / name, method, self.resources, self.progress)
        building.build(shop, references, 1, Admission())
        return shop.folder

    def trainer(self, database: Path) -> Trainer:
        return Trainer(database, self.resources, silent)

    def simulate(self, name: str, origins: Sequence[Origin], design: Design) -> TestSet:
        self.progress("Simulating reads", 0, 0)
        files = {kind: self.scratch / f"{name}.{kind}.fq" for kind in design.kinds}
        with Outputs() as outputs:
            for path in files.values():
                outputs.open(path)
            threads = self.resources.threads
            design.write(origins, lambda kind, text: outputs.write(files[kind], text), threads)
        return TestSet(files, np.repeat([origin.node for origin in origins], design.reads))

    def result(self, database: str | Path, files: ReadFiles, options: Options) -> Evidence:
        """Good until the next call."""
        self.classify(str(database), files, self.scratch / "result", options)
        return load_evidence(self.scratch / "result", threads=self.resources.threads)

    def score(
        self, database: Path, collection: Collection, test: TestSet, kind: str, options: Options
    ) -> dict[str, Tally]:
        result = self.result(database, ReadFiles(test.files[kind]), options)
        calls = np.concatenate([called.calls.nodes for called in result.batches()])
        if not (found := tallies(test.truth, collection, calls, result.legend.catalogue)):
            raise InputError(f"no test genome's lineage has a rank of {', '.join(SIX_RANKS)}")
        return found
