"""A server at grpc://HOST:PORT in the place of a folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from taxobayes.api.classifying import BaseClassifier, noting
from taxobayes.api.databases import BaseDatabase
from taxobayes.coordinator.results import Summary, output_paths, superseding
from taxobayes.core.batch import ReadBatch
from taxobayes.core.progress import Progress, silent
from taxobayes.core.scores import Rule
from taxobayes.database.listings import Version
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc.client import Client
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.trainer_client import TrainerClient
from taxobayes.sequences.samples import Sample

_BATCH_BYTES = 1 << 18  # so that even empty reads are within the limit on their number


class RemoteClassifier(BaseClassifier):
    """`threads` and `max_memory` are accepted, but the server's own apply."""

    def __init__(
        self,
        address: str,
        *,
        credentials: Credentials | None = None,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
        **options: float | None,
    ) -> None:
        self._rule = Rule(mu=0).changed(**options)
        self._client, self._progress, self._options = (
            Client(address, credentials),
            progress,
            options,
        )

    @property
    def version(self) -> str:
        return self._client.describe().version

    def _call(self, batch: ReadBatch) -> Iterator[ReadCall]:
        for calls in self._client.stream(batch.parts(_BATCH_BYTES), **self._options):
            yield from calls

    def _write(self, samples: Mapping[Path, Sample], problems: list[str]) -> Iterator[Summary]:
        version = ""  # the first sample's, for all the others
        for prefix, sample in samples.items():
            with noting(problems):
                paths = output_paths(prefix, self._rule, self._client.describe().method)
                with superseding(prefix, paths):
                    totals = self._client.classify_sample(
                        sample, paths, rule=self._options, version=version, progress=self._progress
                    )
                version = totals.version
                yield Summary(sample.name, prefix, version, totals.reads, totals.classified)


class RemoteDatabase(BaseDatabase):
    """Likewise, `threads` and `max_memory` have no effect."""

    def __init__(
        self,
        address: str,
        *,
        credentials: Credentials | None = None,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
    ) -> None:
        self._client = TrainerClient(address, credentials, progress)

    @property
    def _trainer(self) -> TrainerClient:
        return self._client

    def log(self) -> list[Version]:
        return [
            Version(
                number=it.number,
                version=it.version,
                date=it.date,
                action=it.action,
                genomes=it.genomes,
                state="pruned" if it.pruned else "kept",
                tags=list(it.tags),
                reason=it.reason,
            )
            for it in self._client.versions()
        ]
