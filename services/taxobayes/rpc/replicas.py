"""A coordinator's view of its shards: who holds what, spreading the load, and failing over."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc

from taxobayes import __version__
from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.core.errors import InputError, LimitError, ServiceError, TaxobayesError
from taxobayes.core.scores import Features, Rule, Runs
from taxobayes.database.snapshot import Snapshot
from taxobayes.rpc import telemetry
from taxobayes.rpc.checks import ScoreChecks
from taxobayes.rpc.security import Address, Credentials
from taxobayes.rpc.server import POLL_SECONDS
from taxobayes.rpc.transport import bearer, error_of, open_channel
from taxobayes.rpc.v1 import shard_pb2
from taxobayes.rpc.v1.shard_pb2_grpc import ShardServiceStub
from taxobayes.rpc.wire import encoded, fill, unpack
from taxobayes.shard.shard import Holding

_SCORE = "/taxobayes.v1.ShardService/Score"
_SCORE_SECONDS = 900  # for a shard that answers everything else, but never finishes a batch


class _Replica:
    """One shard process. While it cannot be reached, it counts as holding nothing."""

    def __init__(self, address: Address, credentials: Credentials, timeout: float) -> None:
        self.address, self._credentials, self._timeout = address, credentials, timeout
        self._metadata = bearer(credentials.token)
        self.holdings: list[Holding] = []
        self.problem = f"{address}: has not answered yet"
        self.load = 0  # batches in flight
        self.used = 0.0
        self._connect()

    def _connect(self) -> None:
        self._channel = open_channel(self.address, self._credentials, self._timeout)
        self._stub = ShardServiceStub(self._channel)
        self._score: grpc.UnaryUnaryMultiCallable[bytes, shard_pb2.ScoreResponse] = (
            self._channel.unary_unary(_SCORE, None, shard_pb2.ScoreResponse.FromString)
        )

    def __str__(self) -> str:
        holdings = self.holdings
        return f"{self.address} holds {holdings[-1]}" if holdings else self.problem

    def _lose(self, problem: str) -> None:
        if self.holdings:
            telemetry.log("lost a shard", logging.WARNING, problem=problem)
        self.problem, self.holdings = problem, []

    def poll(self, keep: Iterable[Holding]) -> None:
        request = shard_pb2.DescribeShardRequest(
            keep=[fill(shard_pb2.Holding(), it) for it in keep]
        )
        try:
            answer = self._stub.DescribeShard(request, self._timeout, self._metadata)
        except grpc.RpcError as failure:
            if failure.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                self._lose(str(error_of(failure, self.address)))
                return
            self._lose(f"{self.address}: silent for {self._timeout:g} seconds")
            silent = self._channel
            self._connect()
            silent.close()  # ends the batches that wait on it
            return
        if answer.software != __version__:
            self._lose(f"{self.address}: runs taxobayes {answer.software}, not {__version__}")
        elif not answer.holdings:
            self._lose(f"{self.address}: has not loaded the database yet")
        else:
            self.holdings = [unpack(Holding, it) for it in answer.holdings]

    def score(self, request: bytes) -> shard_pb2.ScoreResponse:
        try:
            return self._score(request, _SCORE_SECONDS, self._metadata)
        except grpc.RpcError as failure:
            if failure.code() != grpc.StatusCode.CANCELLED:
                raise error_of(failure, self.address) from None
        except ValueError:  # the channel was closed just before the call
            pass
        raise ServiceError(f"{self.address}: stopped answering")


def _shards_of(whole: Holding) -> list[Holding]:
    return [whole._replace(shard=shard) for shard in range(whole.shards)]


class Fleet:
    def __init__(
        self, addresses: Sequence[Address], credentials: Credentials, timeout: float, batches: int
    ) -> None:
        """`batches` is the most that are scored at once."""
        self._replicas = [_Replica(address, credentials, timeout) for address in addresses]
        self._timeout, self._choosing = timeout, threading.Lock()
        self._pool = ThreadPoolExecutor(batches * len(addresses))

    def watch(self, in_use: Callable[[], Iterable[Holding]]) -> None:
        """From now on, asks each replica what it holds, and tells it what to keep."""

        def follow(replica: _Replica) -> None:
            while True:
                replica.poll(in_use())
                time.sleep(min(self._timeout / 20, 1) if replica.holdings else POLL_SECONDS)

        for replica in self._replicas:
            threading.Thread(target=follow, args=(replica,), daemon=True).start()

    def _absent(self, whole: Holding) -> Holding | None:
        held = {holding for replica in self._replicas for holding in replica.holdings}
        return next((it for it in _shards_of(whole) if it not in held), None)

    def covers(self, whole: Holding) -> bool:
        return self._absent(whole) is None

    def assemble(self, snapshot: Snapshot, _: int) -> Coordinator:
        whole = Holding.of(snapshot, 0)
        if absent := self._absent(whole):
            raise self._missing(absent, {})
        checks = ScoreChecks(snapshot)
        shards = [_RemoteShard(self, holding, checks) for holding in _shards_of(whole)]
        return Coordinator(snapshot, shards, self._pool)

    def _missing(self, holding: Holding, failures: dict[_Replica, str]) -> ServiceError:
        """Says what became of each replica that is not at work on another shard of the version."""
        lines = [
            failures.get(replica, str(replica))
            for replica in self._replicas
            if replica in failures
            or not any(it._replace(shard=holding.shard) == holding for it in replica.holdings)
        ]
        return ServiceError("\n  ".join([f"no server has {holding}", *lines]))

    def _choose(self, holding: Holding, failures: dict[_Replica, str]) -> _Replica:
        """The least busy replica, or the one that has waited longest."""
        with self._choosing:
            able = [it for it in self._replicas if holding in it.holdings and it not in failures]
            if not able:
                raise self._missing(holding, failures)
            replica = min(able, key=lambda it: (it.load, it.used))
            replica.load, replica.used = replica.load + 1, time.monotonic()
            return replica

    def score(self, holding: Holding, request: bytes) -> shard_pb2.ScoreResponse:
        """Scoring changes nothing, so a batch can safely go to one replica after another."""
        failures: dict[_Replica, str] = {}
        patience = time.monotonic() + self._timeout
        while True:
            replica = self._choose(holding, failures)
            try:
                return replica.score(request)
            except TaxobayesError as error:
                if isinstance(error, LimitError) and time.monotonic() < patience:
                    time.sleep(POLL_SECONDS / 5)  # it is busy
                else:
                    failures[replica] = str(error)
                    telemetry.FAILOVERS.inc()
            finally:
                with self._choosing:
                    replica.load -= 1


class _RemoteShard:
    def __init__(self, fleet: Fleet, holding: Holding, checks: ScoreChecks) -> None:
        self._fleet, self.holding, self._checks = fleet, holding, checks

    def score(self, features: Features, rule: Rule) -> Runs:
        request = shard_pb2.ScoreRequest()
        fill(request.holding, self.holding)
        fill(request.rule, rule)
        response = self._fleet.score(self.holding, encoded(request, "features", features))
        try:
            return self._checks.runs(response.runs, features, rule)
        except InputError as error:
            raise ServiceError(f"{self.holding} sent a {error}") from None
