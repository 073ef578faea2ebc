"""TaxonomyService."""

from collections.abc import Iterable

import grpc

from taxobayes.core.errors import ServiceError
from taxobayes.rpc import limits
from taxobayes.rpc.checks import check_count
from taxobayes.rpc.v1 import common_pb2, taxonomy_pb2_grpc
from taxobayes.rpc.v1 import taxonomy_pb2 as pb
from taxobayes.rpc.wire import fill
from taxobayes.shard.shelf import Latest
from taxobayes.taxonomy.resolver import Resolver
from taxobayes.taxonomy.tree import Taxon

Context = grpc.ServicerContext


def _each(taxa: Iterable[Taxon | None]) -> list[common_pb2.Taxon]:
    return [fill(common_pb2.Taxon(), it) if it else common_pb2.Taxon() for it in taxa]


def _lists(lists: Iterable[Iterable[Taxon]]) -> list[pb.TaxonList]:
    return [pb.TaxonList(taxa=_each(taxa)) for taxa in lists]


class TaxonomyService(taxonomy_pb2_grpc.TaxonomyServiceServicer):
    name = "taxobayes.v1.TaxonomyService"

    def __init__(self, latest: Latest) -> None:
        self._latest, self._stored = latest, ""
        self._resolver: Resolver | None = None

    def add_to(self, server: grpc.Server) -> None:
        taxonomy_pb2_grpc.add_TaxonomyServiceServicer_to_server(self, server)

    def refresh(self) -> None:
        snapshot = self._latest()
        if (stored := snapshot.entry.taxonomy + snapshot.version) != self._stored:
            self._resolver = Resolver(snapshot.taxonomy(), snapshot.catalogue.tree)
            self._stored = stored

    @property
    def ready(self) -> bool:
        return self._resolver is not None

    def _for(self, questions: int, most: int = limits.QUESTIONS) -> Resolver:
        check_count(questions, most, "questions")
        if self._resolver is None:
            raise ServiceError("not ready: the taxonomy is not loaded yet")
        return self._resolver

    def ResolveTaxids(
        self, request: pb.ResolveTaxidsRequest, context: Context
    ) -> pb.ResolveTaxidsResponse:
        resolver = self._for(len(request.taxids))
        return pb.ResolveTaxidsResponse(taxa=_each(map(resolver.taxon, request.taxids)))

    def GetLineages(
        self, request: pb.GetLineagesRequest, context: Context
    ) -> pb.GetLineagesResponse:
        resolver = self._for(len(request.taxids))
        return pb.GetLineagesResponse(lineages=_lists(map(resolver.lineage, request.taxids)))

    def GetAncestors(
        self, request: pb.GetAncestorsRequest, context: Context
    ) -> pb.GetAncestorsResponse:
        resolver = self._for(len(request.taxids))
        found = (resolver.ancestor(taxid, request.rank) for taxid in request.taxids)
        return pb.GetAncestorsResponse(ancestors=_each(found))

    def GetCommonAncestors(
        self, request: pb.GetCommonAncestorsRequest, context: Context
    ) -> pb.GetCommonAncestorsResponse:
        self._for(len(request.groups))
        resolver = self._for(sum(len(group.taxids) for group in request.groups))
        found = (resolver.common_ancestor(group.taxids) for group in request.groups)
        return pb.GetCommonAncestorsResponse(ancestors=_each(found))

    def FindNames(self, request: pb.FindNamesRequest, context: Context) -> pb.FindNamesResponse:
        resolver = self._for(len(request.names), limits.NAMES)
        return pb.FindNamesResponse(matches=_lists(map(resolver.find, request.names)))
