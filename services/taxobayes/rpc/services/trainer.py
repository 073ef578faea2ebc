"""TrainerService."""

import contextlib
import queue
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import grpc

from taxobayes.core.errors import InputError, ServiceError, TaxobayesError
from taxobayes.core.files import writing
from taxobayes.core.resources import Resources
from taxobayes.database.manifest import Manifest
from taxobayes.references.reference import Reference, References
from taxobayes.rpc import telemetry
from taxobayes.rpc.spooling import Spooler
from taxobayes.rpc.training import change_message, label_from, reference_from, taxonomy_from
from taxobayes.rpc.v1 import trainer_pb2 as pb
from taxobayes.rpc.v1 import trainer_pb2_grpc
from taxobayes.rpc.wire import unpack
from taxobayes.trainer.adding import Admission
from taxobayes.trainer.draft import Change
from taxobayes.trainer.trainer import Trainer

Context = grpc.ServicerContext
Request = TypeVar("Request", pb.AddGenomesRequest, pb.RelabelRequest)
_News = Iterator[dict[str, Any]]  # the fields of each response


def _until_commit(requests: Iterator[Request], claim: Callable[[int], None]) -> Iterator[Request]:
    """To a server, a stream that broke off can look like one that ended."""
    size = 0
    for request in requests:
        size += request.ByteSize()
        claim(size)
        yield request
        if request.commit:
            return
    raise InputError("the upload ended without `commit`, so nothing was changed")


class _Upload:
    """Genomes, in files that are numbered and never named by the client."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.options = folder, pb.AddOptions()
        self._references: dict[str, Reference] = {}
        self._names: list[str] = []
        self._taxonomy: list[pb.TaxonomyPiece] = []

    def take(self, request: pb.AddGenomesRequest) -> None:
        part = request.WhichOneof("part")
        if part == "options":
            self.options = request.options
        elif part == "taxonomy":
            self._taxonomy.append(request.taxonomy)
        elif part == "genome":
            self._names.append(request.genome.file_name or request.genome.id)
            reference = reference_from(request.genome, self._folder / str(len(self._names)))
            if self._references.setdefault(reference.id, reference) is not reference:
                raise InputError(f"the id {reference.id} is uploaded twice")
        elif part == "fasta" and not self._names:
            raise InputError("a genome's header must come before its FASTA")
        if part in ("genome", "fasta"):
            path = self._folder / str(len(self._names))
            with writing(path), path.open("ab") as file:
                file.write(request.fasta)

    def references(self) -> References:
        if not self._references:
            raise InputError("the upload has no genomes")
        return References(list(self._references.values()), taxonomy_from(self._taxonomy), [])

    def reworded(self, error: InputError) -> InputError:
        """The error with the client's names for the files."""
        ours = re.escape(f"{self._folder}/") + r"(\d+)"
        return InputError(re.sub(ours, lambda it: self._names[int(it[1]) - 1], str(error)))


class TrainerService(trainer_pb2_grpc.TrainerServiceServicer):
    name = "taxobayes.v1.TrainerService"

    def __init__(
        self, folder: Path, resources: Resources, spooler: Spooler, *followers: Callable[[], None]
    ) -> None:
        """`followers` hear of a change before the client does, whose next call then sees it."""
        self._folder, self._resources, self._spooler = folder, resources, spooler
        self._followers = followers
        self.ready = False

    def add_to(self, server: grpc.Server) -> None:
        trainer_pb2_grpc.add_TrainerServiceServicer_to_server(self, server)

    def refresh(self) -> None:
        self.ready = self.ready or bool(Manifest.read(self._folder))

    def _change(self, job: Callable[[Trainer], Change], context: Context) -> _News:
        """Runs a job on a thread of its own, so that a slow client cannot hold the lock."""
        latest: queue.Queue[pb.Progress | None] = queue.Queue()

        def progress(stage: str, done: int, total: int) -> None:
            if not context.is_active():
                raise ServiceError("the client has gone, so nothing was changed")
            if latest.empty():
                latest.put(pb.Progress(stage=stage, done=done, total=total))

        with ThreadPoolExecutor(1) as worker:
            running = worker.submit(job, Trainer(self._folder, self._resources, progress))
            running.add_done_callback(lambda _: latest.put(None))
            while (news := latest.get()) is not None:
                yield {"progress": news}
        change = running.result()
        telemetry.log("committed", version=change.version, number=change.number)
        for follow in self._followers:
            with contextlib.suppress(TaxobayesError):  # it tries again, and logs why, by itself
                follow()
        yield {"change": change_message(change)}

    def AddGenomes(
        self, requests: Iterator[pb.AddGenomesRequest], context: Context
    ) -> Iterator[pb.AddGenomesResponse]:
        with self._spooler.room() as (folder, claim):
            upload = _Upload(folder)
            for request in _until_commit(requests, claim):
                upload.take(request)
            given, admission = upload.references(), unpack(Admission, upload.options)
            job = self._change(lambda it: it.add(given, admission, upload.options.reason), context)
            try:
                yield from (pb.AddGenomesResponse(**news) for news in job)
            except InputError as error:
                raise upload.reworded(error) from None

    def RemoveGenomes(
        self, request: pb.RemoveGenomesRequest, context: Context
    ) -> Iterator[pb.RemoveGenomesResponse]:
        ids, clades = list(request.ids), list(request.clades)
        for news in self._change(lambda it: it.remove(ids, clades, request.reason), context):
            yield pb.RemoveGenomesResponse(**news)

    def Relabel(
        self, requests: Iterator[pb.RelabelRequest], context: Context
    ) -> Iterator[pb.RelabelResponse]:
        whole = pb.RelabelRequest()
        with self._spooler.room() as (_, claim):
            for request in _until_commit(requests, claim):
                whole.MergeFrom(request)
        taxonomy = taxonomy_from([whole.taxonomy] if whole.HasField("taxonomy") else [])
        labels = {id: label_from(label) for id, label in whole.labels.items()}

        def job(trainer: Trainer) -> Change:
            return trainer.retax(
                taxonomy, labels, whole.reason, ignore_unknown=whole.ignore_unknown
            )

        for news in self._change(job, context):
            yield pb.RelabelResponse(**news)

    def ListVersions(
        self, request: pb.ListVersionsRequest, context: Context
    ) -> pb.ListVersionsResponse:
        manifest = Manifest.read(self._folder)
        versions = [
            pb.Version(
                number=it.number,
                version=it.version,
                date=it.date,
                action=it.action,
                reason=it.reason,
                genomes=it.genomes,
                tags=manifest.tags_of(it),
                pruned=not it.catalogue,
            )
            for it in manifest.log
        ]
        return pb.ListVersionsResponse(versions=versions, method=manifest.method)
