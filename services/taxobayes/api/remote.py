"""Classifying with a server at grpc://HOST:PORT in the place of a folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from taxobayes.api.classifying import BaseClassifier, noting
from taxobayes.coordinator.results import Summary, output_paths, superseding
from taxobayes.core.batch import ReadBatch
from taxobayes.core.progress import Progress, silent
from taxobayes.core.resources import Resources
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc.client import checked_rule
from taxobayes.rpc.sample_client import SampleClient
from taxobayes.rpc.security import Credentials
from taxobayes.sequences.samples import Sample


class RemoteClassifier(BaseClassifier):
    """`threads` is for decompression. The server's own threads and memory do the rest."""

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
        self._rule, self._options, self._progress = checked_rule(options), options, progress
        self._threads = Resources.of(threads, max_memory).threads
        self._client = SampleClient(address, credentials)

    def close(self) -> None:
        self._client.close()

    @property
    def version(self) -> str:
        return self._client.describe().version

    def _call(self, batch: ReadBatch) -> Iterator[ReadCall]:
        return self._client.stream(batch, self._options)

    def _write(self, samples: Mapping[Path, Sample], problems: list[str]) -> Iterator[Summary]:
        method = self._client.describe().method
        version = ""  # the first sample's, for all the others
        for prefix, sample in samples.items():
            with noting(problems):
                paths = output_paths(prefix, self._rule, method)
                with superseding(prefix, paths):
                    totals = self._client.classify_sample(
                        sample, paths, self._options, version, self._threads, self._progress
                    )
                version = totals.version
                yield Summary(sample.name, prefix, version, totals.reads, totals.classified)
