"""The client's long calls: streams of batches, and whole samples to and from files."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import ServiceError
from taxobayes.core.files import Outputs
from taxobayes.core.progress import Progress
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc import checks
from taxobayes.rpc.client import Client, Options, call_from, rule_message
from taxobayes.rpc.security import SCHEME
from taxobayes.rpc.v1 import common_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.wire import encoded, fill, text_of
from taxobayes.sequences.reads import read_blocks
from taxobayes.sequences.samples import Sample

_CLASSIFY_SAMPLE = "/taxobayes.v1.CoordinatorService/ClassifySample"
# Each batch costs the servers some milliseconds. So much FASTQ is one batch of theirs, once parsed.
_TEXT_BYTES, _SAMPLE_BYTES = 7 << 20, 4 << 20
_STREAM_BYTES = 1 << 18  # so that even empty reads are within the limit on their number


class SampleClient(Client):
    def stream(self, batch: ReadBatch, rule: Options) -> Iterator[ReadCall]:
        """The calls for any number of reads, all against one version."""

        def request(part: ReadBatch) -> pb.ClassifyStreamRequest:
            message = pb.ClassifyStreamRequest(rule=rule_message(rule))
            fill(message.packed, part)
            return message

        requests = map(request, batch.parts(_STREAM_BYTES))
        for response in self._exchange(self._coordinator.ClassifyStream, requests):
            yield from map(call_from, response.calls)

    def classify_sample(
        self,
        sample: Sample,
        paths: Mapping[str, Path],
        rule: Options,
        version: str,
        threads: int,
        progress: Progress,
    ) -> pb.SampleSummary:
        """Writes a sample's files, all or none. `paths` says where each kind of file goes."""
        options = pb.SampleOptions(
            name=text_of(sample.name),
            rule=rule_message(rule),
            files=True,
            inputs=[fill(common_pb2.ReadFiles(), files) for files in sample.runs],
            database=f"{SCHEME}{self.address}",
            version=version,
        )
        first = pb.ClassifySampleRequest(options=options).SerializeToString()
        method: Any = self._channel.stream_stream(
            _CLASSIFY_SAMPLE, None, pb.ClassifySampleResponse.FromString
        )
        responses = self._exchange(
            method, itertools.chain([first], _requests(sample, threads, progress))
        )
        with contextlib.closing(responses):
            return self._save(responses, paths)

    def _save(
        self, responses: Iterable[pb.ClassifySampleResponse], paths: Mapping[str, Path]
    ) -> pb.SampleSummary:
        summary, kinds = None, set()
        with Outputs() as outputs:
            for path in paths.values():
                outputs.open(path)
            for response in responses:
                if response.HasField("summary"):
                    summary = response.summary
                elif (kind := response.file.kind) in paths:
                    outputs.write(paths[kind], response.file.data)
                    kinds.add(kind)
            if summary is None or kinds != set(paths):
                raise ServiceError(
                    f"{self.address}: did not send every file. Does it run this version of "
                    "taxobayes?"
                )
        return summary


def _requests(sample: Sample, threads: int, progress: Progress) -> Iterator[bytes]:
    done, whole = 0, sum(files.size for files in sample.runs)
    for files in sample.runs:
        for block in read_blocks(files, _TEXT_BYTES, threads):
            batch = block.parse()
            checks.check_lengths(batch)
            for part in batch.parts(_SAMPLE_BYTES):
                yield encoded(pb.ClassifySampleRequest(), "packed", part)
            done += block.size
            progress(f"Classifying {sample.name}", done, whole)
