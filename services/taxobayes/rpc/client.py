"""A typed client of the coordinator and the taxonomy resolver."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import ServiceError
from taxobayes.core.files import Outputs
from taxobayes.core.progress import Progress, silent
from taxobayes.core.scores import Rule
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc import checks
from taxobayes.rpc.answers import call_from
from taxobayes.rpc.connection import Connection
from taxobayes.rpc.security import SCHEME, Credentials
from taxobayes.rpc.v1 import common_pb2, taxonomy_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from taxobayes.rpc.v1.taxonomy_pb2_grpc import TaxonomyServiceStub
from taxobayes.rpc.wire import fill, text_of, unpack
from taxobayes.sequences.reads import read_blocks
from taxobayes.sequences.samples import Sample
from taxobayes.taxonomy.tree import Taxon

_BATCH_BYTES = 4 << 20


def _rule(options: Mapping[str, float | None]) -> common_pb2.Rule:
    Rule(mu=0).changed(**options)  # refuses what the message could not even hold
    return common_pb2.Rule(**options)  # type: ignore[arg-type]


def _taxa(messages: Iterable[common_pb2.Taxon]) -> list[Taxon]:
    return [unpack(Taxon, it) for it in messages]


def _answers(messages: Iterable[common_pb2.Taxon]) -> list[Taxon | None]:
    return [it if it.taxid else None for it in _taxa(messages)]


class Client(Connection):
    """Safe to share between threads. `rule` is any of `mu`, `phi`, `theta` and so on."""

    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        super().__init__(address, credentials)
        self._coordinator = CoordinatorServiceStub(self._channel)
        self._taxonomy = TaxonomyServiceStub(self._channel)

    def describe(self) -> pb.DescribeDatabaseResponse:
        return self._ask(self._coordinator.DescribeDatabase, pb.DescribeDatabaseRequest())

    def call(
        self, sequences: Sequence[str], mates: Sequence[str] | None = None, **rule: float | None
    ) -> list[ReadCall]:
        """The calls for a few reads, each on its own evidence."""
        request = pb.ClassifyRequest(rule=_rule(rule))
        fill(request.packed, ReadBatch.unnamed(sequences, mates))
        return list(map(call_from, self._ask(self._coordinator.Classify, request).calls))

    def stream(
        self, batches: Iterable[ReadBatch], **rule: float | None
    ) -> Iterator[list[ReadCall]]:
        """The same for each of many batches, in order, and all against one version."""

        def request(batch: ReadBatch) -> pb.ClassifyStreamRequest:
            message = pb.ClassifyStreamRequest(rule=_rule(rule))
            fill(message.packed, batch)
            return message

        for response in self._exchange(self._coordinator.ClassifyStream, map(request, batches)):
            yield list(map(call_from, response.calls))

    def classify_sample(
        self,
        sample: Sample,
        paths: Mapping[str, Path],
        *,
        version: str = "",
        progress: Progress = silent,
        rule: Mapping[str, float | None],
    ) -> pb.SampleSummary:
        """Writes a sample's files, all or none. `paths` says where each kind of file goes."""
        options = pb.SampleOptions(
            name=text_of(sample.name),
            rule=_rule(rule),
            files=True,
            inputs=[fill(common_pb2.ReadFiles(), files) for files in sample.runs],
            database=f"{SCHEME}{self.address}",
            version=version,
        )
        first = pb.ClassifySampleRequest(options=options)
        requests = itertools.chain([first], _requests(sample, progress))
        responses = self._exchange(self._coordinator.ClassifySample, requests)
        summary, kinds = None, set()
        with contextlib.closing(responses), Outputs() as outputs:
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

    def resolve(self, taxids: Iterable[int]) -> list[Taxon | None]:
        """The live taxon that each taxid is, or was merged into."""
        request = taxonomy_pb2.ResolveTaxidsRequest(taxids=taxids)
        return _answers(self._ask(self._taxonomy.ResolveTaxids, request).taxa)

    def lineages(self, taxids: Iterable[int]) -> list[list[Taxon]]:
        request = taxonomy_pb2.GetLineagesRequest(taxids=taxids)
        return [_taxa(it.taxa) for it in self._ask(self._taxonomy.GetLineages, request).lineages]

    def ancestors(self, taxids: Iterable[int], rank: str) -> list[Taxon | None]:
        request = taxonomy_pb2.GetAncestorsRequest(taxids=taxids, rank=rank)
        return _answers(self._ask(self._taxonomy.GetAncestors, request).ancestors)

    def common_ancestors(self, groups: Iterable[Iterable[int]]) -> list[Taxon | None]:
        asked = [taxonomy_pb2.TaxidGroup(taxids=group) for group in groups]
        request = taxonomy_pb2.GetCommonAncestorsRequest(groups=asked)
        return _answers(self._ask(self._taxonomy.GetCommonAncestors, request).ancestors)

    def find(self, names: Iterable[str]) -> list[list[Taxon]]:
        request = taxonomy_pb2.FindNamesRequest(names=names)
        return [_taxa(it.taxa) for it in self._ask(self._taxonomy.FindNames, request).matches]


def _requests(sample: Sample, progress: Progress) -> Iterator[pb.ClassifySampleRequest]:
    done, whole = 0, sum(files.size for files in sample.runs)
    for files in sample.runs:
        for block in read_blocks(files):
            batch = block.parse()
            checks.check_lengths(batch)
            for part in batch.parts(_BATCH_BYTES):
                request = pb.ClassifySampleRequest()
                fill(request.packed, part)
                yield request
            done += block.size
            progress(f"Classifying {sample.name}", done, whole)
