"""Updating through a trainer at grpc://HOST:PORT in the place of a folder."""

from taxobayes.api.databases import BaseDatabase
from taxobayes.core.progress import Progress, silent
from taxobayes.database.listings import Version
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.trainer_client import TrainerClient


class RemoteDatabase(BaseDatabase):
    """`threads` and `max_memory` are accepted, but the server's own apply."""

    def __init__(
        self,
        address: str,
        *,
        credentials: Credentials | None = None,
        threads: int | None = None,
        max_memory: int | str | None = None,
        progress: Progress = silent,
    ) -> None:
        self._client = TrainerClient(address, credentials, progress)

    def close(self) -> None:
        self._client.close()

    @property
    def _trainer(self) -> TrainerClient:
        return self._client

    def log(self) -> list[Version]:
        return [
            Version(
                number=it.number,
                version=it.version,
                date=it.date,
                action=it.action,
                genomes=it.genomes,
                state="pruned" if it.pruned else "kept",
                tags=list(it.tags),
                reason=it.reason,
            )
            for it in self._client.versions()
        ]
