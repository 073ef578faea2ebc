"""A typed client of the coordinator and the taxonomy resolver."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from taxobayes.core.batch import ReadBatch
from taxobayes.core.scores import Rule
from taxobayes.reports.read_calls import ReadCall
from taxobayes.rpc.connection import Connection
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.v1 import common_pb2, taxonomy_pb2
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from taxobayes.rpc.v1.taxonomy_pb2_grpc import TaxonomyServiceStub
from taxobayes.rpc.wire import fill, unpack
from taxobayes.taxonomy.tree import Taxon

Options = Mapping[str, float | None]  # fields of a Rule


class Served(NamedTuple):
    version: str  # of the database, for new calls
    method: str
    shards: int
    software: str  # the server's version of taxobayes


def checked_rule(options: Options) -> Rule:
    """Refuses what a message could not even hold. The server knows the method's defaults."""
    if unknown := options.keys() - Rule._fields:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return Rule(mu=0).changed(**options)


def rule_message(options: Options) -> common_pb2.Rule:
    checked_rule(options)
    return common_pb2.Rule(**options)  # type: ignore[arg-type]


def call_from(message: pb.ReadCall) -> ReadCall:
    candidates = {it.taxid: it.shared for it in message.candidates}
    confidence = message.confidence if message.HasField("confidence") else None
    taxon = message.taxid, message.name, message.rank
    return ReadCall(*taxon, message.total, candidates, confidence, tuple(message.genomes))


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

    def describe(self) -> Served:
        request = pb.DescribeDatabaseRequest()
        return unpack(Served, self._ask(self._coordinator.DescribeDatabase, request))

    def call(
        self, sequences: Sequence[str], mates: Sequence[str] | None = None, **rule: float | None
    ) -> list[ReadCall]:
        """The calls for a few reads, each on its own evidence."""
        request = pb.ClassifyRequest(rule=rule_message(rule))
        fill(request.packed, ReadBatch.unnamed(sequences, mates))
        return list(map(call_from, self._ask(self._coordinator.Classify, request).calls))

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
