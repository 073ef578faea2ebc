"""A typed client of the trainer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from taxobayes.core.errors import InputError, ServiceError, UsageError
from taxobayes.core.progress import Progress, silent
from taxobayes.references.reference import References
from taxobayes.rpc.connection import Connection
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.training import change_from, genome_requests, label_message, taxonomy_pieces
from taxobayes.rpc.transport import bearer
from taxobayes.rpc.v1 import trainer_pb2 as pb
from taxobayes.rpc.v1.trainer_pb2_grpc import TrainerServiceStub
from taxobayes.rpc.wire import fill, text_of
from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.trainer.adding import Admission
from taxobayes.trainer.draft import Change

_News = pb.AddGenomesResponse | pb.RemoveGenomesResponse | pb.RelabelResponse


class TrainerClient(Connection):
    """`add`, `remove` and `retax` are those of `Trainer`."""

    def __init__(
        self, address: str, credentials: Credentials | None = None, progress: Progress = silent
    ) -> None:
        super().__init__(address, credentials)
        self._trainer, self._progress = TrainerServiceStub(self._channel), progress
        self._write_token = self._credentials.write_token or self._token

    def _outcome(self, responses: Iterable[_News]) -> Change:
        change = None
        for response in responses:
            if response.HasField("change"):
                change = change_from(response.change)
            else:
                news = response.progress
                self._progress(news.stage, news.done, news.total)
        if change is None:
            raise ServiceError(f"{self.address}: did not say what it changed")
        return change

    def add(
        self, given: References, admission: Admission, reason: str = "", out: Path | None = None
    ) -> Change:
        def requests() -> Iterator[pb.AddGenomesRequest]:
            yield pb.AddGenomesRequest(
                options=fill(pb.AddOptions(reason=text_of(reason)), admission)
            )
            for piece in taxonomy_pieces(given.taxonomy):
                yield pb.AddGenomesRequest(taxonomy=piece)
            for done, reference in enumerate(given.references):
                self._progress("Uploading", done, len(given.references))
                yield from genome_requests(reference)
            yield pb.AddGenomesRequest(commit=True)

        if out is not None:
            raise UsageError("--out is for a folder. A server changes the database that it serves.")
        if given.problems:
            raise InputError.listing(given.problems)
        return self._outcome(
            self._exchange(self._trainer.AddGenomes, requests(), self._write_token)
        )

    def remove(self, ids: Sequence[str], clades: Sequence[str], reason: str = "") -> Change:
        request = pb.RemoveGenomesRequest(
            ids=map(text_of, ids), clades=map(text_of, clades), reason=text_of(reason)
        )
        call = self._trainer.RemoveGenomes(request, metadata=bearer(self._write_token))
        return self._outcome(self._receive(call))

    def retax(
        self,
        taxonomy: Taxonomy | None,
        labels: Mapping[str, Label],
        reason: str = "",
        *,
        ignore_unknown: bool = False,
    ) -> Change:
        def requests() -> Iterator[pb.RelabelRequest]:
            yield from (pb.RelabelRequest(taxonomy=piece) for piece in taxonomy_pieces(taxonomy))
            for id, label in labels.items():
                yield pb.RelabelRequest(labels={text_of(id): label_message(label)})
            yield pb.RelabelRequest(
                reason=text_of(reason), ignore_unknown=ignore_unknown, commit=True
            )

        return self._outcome(self._exchange(self._trainer.Relabel, requests(), self._write_token))

    def method(self) -> str:
        return str(self._ask(self._trainer.ListVersions, pb.ListVersionsRequest()).method)

    def versions(self) -> list[pb.Version]:
        return list(self._ask(self._trainer.ListVersions, pb.ListVersionsRequest()).versions)
