"""ShardService."""

import threading

import grpc
import numpy as np

from taxobayes import __version__
from taxobayes.rpc import checks, telemetry
from taxobayes.rpc.v1 import shard_pb2 as pb
from taxobayes.rpc.v1 import shard_pb2_grpc
from taxobayes.rpc.wire import encoded, fill, unpack
from taxobayes.shard.shard import Holding
from taxobayes.shard.shelf import Shelf


class ShardService(shard_pb2_grpc.ShardServiceServicer):
    name = "taxobayes.v1.ShardService"

    def __init__(self, shelf: Shelf, threads: int) -> None:
        self._shelf, self._turns = shelf, threading.Semaphore(threads)
        telemetry.VERSIONS.set_function(lambda: len(shelf.held))

    def add_to(self, server: grpc.Server) -> None:
        shard_pb2_grpc.add_ShardServiceServicer_to_server(self, server)

    def refresh(self) -> None:
        before = set(self._shelf.held)
        self._shelf.refresh()
        for holding in set(self._shelf.held) - before:
            telemetry.log("loaded", holding=str(holding))

    @property
    def ready(self) -> bool:
        return bool(self._shelf.held)

    def DescribeShard(
        self, request: pb.DescribeShardRequest, context: grpc.ServicerContext
    ) -> pb.DescribeShardResponse:
        self._shelf.keep(unpack(Holding, it) for it in request.keep)
        held = self._shelf.held
        holdings = [fill(pb.Holding(), it) for it in held]
        response = pb.DescribeShardResponse(holdings=holdings, software=__version__)
        if request.list_species and held:
            snapshot, shard = list(held.values())[-1]
            nodes = snapshot.catalogue.nodes[snapshot.placement == shard.holding.shard]
            response.species.extend(np.unique(snapshot.catalogue.tree.taxids[nodes]).tolist())
        return response

    def Score(self, request: pb.ScoreRequest, context: grpc.ServicerContext) -> bytes:  # type: ignore[override]
        snapshot, shard = self._shelf.take(unpack(Holding, request.holding))
        rule = checks.whole_rule(request.rule)
        with self._turns:
            features = checks.checked_features(request.features, snapshot.manifest.parameters["k"])
            response = encoded(pb.ScoreResponse(), "runs", shard.score(features, rule))
        telemetry.READS.inc(features.starts.size - 1)
        return response
