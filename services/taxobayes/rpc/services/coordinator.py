"""CoordinatorService."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import grpc

from taxobayes import __version__
from taxobayes.coordinator.coordinator import Coordinator, Job
from taxobayes.coordinator.live import LiveCoordinator
from taxobayes.coordinator.results import Run, output_paths, write_results
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError, ServiceError, UsageError
from taxobayes.core.scores import Called, Rule
from taxobayes.reports.evidence import load_evidence
from taxobayes.rpc import answers, checks, limits, telemetry
from taxobayes.rpc.rows import encoded_calls
from taxobayes.rpc.spooling import Spooler
from taxobayes.rpc.v1 import common_pb2, coordinator_pb2_grpc
from taxobayes.rpc.v1 import coordinator_pb2 as pb
from taxobayes.rpc.wire import given, read_files
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shard import Holding

Context = grpc.ServicerContext
Response = TypeVar("Response", pb.ClassifyResponse, pb.ClassifyStreamResponse)


def _rule(coordinator: Coordinator, message: common_pb2.Rule, *, files: bool = False) -> Rule:
    rule = coordinator.method.rule_with(**given(message))
    if rule.all_scores and not files:
        raise UsageError("all_scores makes a table, so it needs ClassifySample with `files`")
    return rule


def _batch(request: checks.ReadsRequest, most: int = limits.LISTED_READS) -> ReadBatch:
    if not request.HasField("packed"):
        return checks.listed_reads(request)
    if request.reads:
        raise InputError("a request has either `reads` or `packed`, not both")
    return checks.packed_reads(request.packed, most)


class CoordinatorService(coordinator_pb2_grpc.CoordinatorServiceServicer):
    name = "taxobayes.v1.CoordinatorService"

    def __init__(
        self,
        live: LiveCoordinator,
        spooler: Spooler,
        batches: int,
        covered: Callable[[Holding], bool] = lambda _: True,
    ) -> None:
        """At most `batches` are worked on at once. `covered` says if a version's shards are up."""
        self._live, self._spooler, self._covered = live, spooler, covered
        self._batches, self._turns = batches, threading.Semaphore(batches)
        telemetry.VERSIONS.set_function(lambda: len(live.in_use))

    def add_to(self, server: grpc.Server) -> None:
        coordinator_pb2_grpc.add_CoordinatorServiceServicer_to_server(self, server)

    def refresh(self) -> None:
        if switched := self._live.refresh():
            telemetry.log("serving", version=switched.version, layout=switched.layout)

    @property
    def ready(self) -> bool:
        return any(map(self._covered, self._live.in_use[-1:]))

    def DescribeDatabase(
        self, request: pb.DescribeDatabaseRequest, context: Context
    ) -> pb.DescribeDatabaseResponse:
        with self._live.pinned() as coordinator:
            method = coordinator.method
            return pb.DescribeDatabaseResponse(
                version=coordinator.holding.version,
                method=method.name,
                rule=common_pb2.Rule(**{it: getattr(method.rule, it) for it in method.options}),
                shards=coordinator.holding.shards,
                software=__version__,
                max_message_bytes=limits.MESSAGE_BYTES,
                max_read_length=limits.READ_LENGTH,
            )

    def _answer(
        self, kind: type[Response], coordinator: Coordinator, batch: ReadBatch, rule: Rule
    ) -> Response:
        response = kind(version=coordinator.holding.version)
        for part in batch.parts(coordinator.method.block_for(rule, coordinator.legend)):
            with self._turns:
                called = Called(part.heads(), coordinator.call(part, rule))
            calls, _ = encoded_calls(coordinator.legend.catalogue, called)
            response.MergeFromString(calls.tobytes())
        telemetry.READS.inc(batch.reads)
        return response

    def Classify(self, request: pb.ClassifyRequest, context: Context) -> pb.ClassifyResponse:
        with self._live.pinned() as coordinator:
            batch, rule = _batch(request), _rule(coordinator, request.rule)
            return self._answer(pb.ClassifyResponse, coordinator, batch, rule)

    def ClassifyStream(
        self, requests: Iterator[pb.ClassifyStreamRequest], context: Context
    ) -> Iterator[pb.ClassifyStreamResponse]:
        """The next request is read once this response is sent, which is the back-pressure."""
        with self._live.pinned() as coordinator:
            rule = coordinator.method.rule
            for request in requests:
                if request.HasField("rule"):
                    rule = _rule(coordinator, request.rule)
                yield self._answer(pb.ClassifyStreamResponse, coordinator, _batch(request), rule)

    def _jobs(
        self, coordinator: Coordinator, requests: Iterable[pb.ClassifySampleRequest], rule: Rule
    ) -> Iterator[Job]:
        def run(batch: ReadBatch) -> Called:
            with self._turns:
                calls = coordinator.decide(batch, rule)
            telemetry.READS.inc(batch.reads)
            return Called(batch.heads(), calls)

        for number, request in enumerate(requests):
            if number and request.HasField("options"):
                raise InputError("only a sample's first request may have options")
            for part in _batch(request, limits.PACKED_READS).parts(
                coordinator.method.block_for(rule, coordinator.legend)
            ):
                yield Job(functools.partial(run, part), 0)

    def ClassifySample(
        self, requests: Iterator[pb.ClassifySampleRequest], context: Context
    ) -> Iterator[pb.ClassifySampleResponse]:
        first = next(requests, pb.ClassifySampleRequest())
        options = first.options
        sample = Sample(options.name, tuple(map(read_files, options.inputs)))
        with self._spooler.room() as (folder, claim):

            def watch(*_: object) -> None:
                if not context.is_active():
                    raise ServiceError("the client has gone")
                claim(_bytes_in(folder))

            with self._live.pinned(options.version) as coordinator:
                rule = _rule(coordinator, options.rule, files=options.files)
                run = Run(options.database, coordinator.legend, rule, self._batches, watch)
                jobs = self._jobs(coordinator, itertools.chain([first], requests), rule)
                summary = write_results(run, sample, jobs, folder / "sample", size=0)
            method = coordinator.method.name
            del coordinator, jobs  # so that a slow reader does not keep an old index in memory
            watch()
            if options.files:
                paths = output_paths(summary.prefix, rule, method)
                yield from answers.file_pieces(paths)
            else:
                yield from answers.sample_results(load_evidence(summary.prefix))
        totals = pb.SampleSummary(
            version=summary.version, reads=summary.reads, classified=summary.classified
        )
        yield pb.ClassifySampleResponse(summary=totals)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())
