"""Puts the services together as each `serve` command wants them."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.coordinator.live import LiveCoordinator
from taxobayes.core.errors import UsageError
from taxobayes.core.files import check_writable
from taxobayes.core.resources import Resources
from taxobayes.database.snapshot import Snapshot, split_version
from taxobayes.rpc import limits, telemetry
from taxobayes.rpc.replicas import Fleet
from taxobayes.rpc.security import Address, Credentials
from taxobayes.rpc.server import Server, Service
from taxobayes.rpc.services.coordinator import CoordinatorService
from taxobayes.rpc.services.shard import ShardService
from taxobayes.rpc.services.taxonomy import TaxonomyService
from taxobayes.rpc.services.trainer import TrainerService
from taxobayes.rpc.settings import CoordinatorSettings, Settings, ShardSettings, SpoolSettings
from taxobayes.rpc.spooling import Spooler
from taxobayes.shard.shelf import Latest, Shelf, load


def _latest(settings: Settings) -> Latest:
    return Latest(*split_version(settings.database))


def _resources(settings: Settings) -> Resources:
    return Resources.of(settings.threads, settings.max_memory)


def _spooler(settings: SpoolSettings) -> Spooler:
    folder = (settings.spool or Path(tempfile.gettempdir())).resolve()
    check_writable([folder / "taxobayes-spool"])
    return Spooler(folder, settings.spool_quota)


def everything(settings: SpoolSettings, credentials: Credentials) -> list[Service]:
    resources, spooler, latest = _resources(settings), _spooler(settings), _latest(settings)

    def assemble(snapshot: Snapshot, held: int) -> Coordinator:
        shards = range(snapshot.manifest.shards)
        return Coordinator(snapshot, load(snapshot, shards, held, resources))

    coordinator = CoordinatorService(LiveCoordinator(latest, assemble), spooler, resources.threads)
    resolver = TaxonomyService(latest)
    if latest.version is not None:
        return [coordinator, resolver]
    followers = coordinator.refresh, resolver.refresh
    return [coordinator, resolver, TrainerService(latest.folder, resources, spooler, *followers)]


def shard(settings: ShardSettings, credentials: Credentials) -> list[Service]:
    resources = _resources(settings)
    shelf = Shelf(_latest(settings), settings.shard - 1, resources, settings.peer_timeout)
    return [ShardService(shelf, resources.threads)]


def coordinator(settings: CoordinatorSettings, credentials: Credentials) -> list[Service]:
    batches = 2 * _resources(settings).threads  # half of them are waiting for the shards
    fleet = Fleet(settings.shard_addresses, credentials, settings.peer_timeout, batches)
    latest = _latest(settings)
    live = LiveCoordinator(latest, fleet.assemble)
    fleet.watch(lambda: live.in_use)
    service = CoordinatorService(live, _spooler(settings), batches, fleet.covers)
    return [service, TaxonomyService(latest)]


def taxonomy(settings: Settings, credentials: Credentials) -> list[Service]:
    return [TaxonomyService(_latest(settings))]


def trainer(settings: SpoolSettings, credentials: Credentials) -> list[Service]:
    if credentials.write_token is None:
        raise UsageError(
            "a trainer needs a write token. Give --credentials, or set TAXOBAYES_WRITE_TOKEN."
        )
    if (latest := _latest(settings)).version is not None:
        raise UsageError(f"a version never changes. Give {latest.folder} without @{latest.version}")
    return [TrainerService(latest.folder, _resources(settings), _spooler(settings))]


def serve(
    role: Callable[..., list[Service]], settings: Settings, listening: Callable[[Address], None]
) -> None:
    """`role` is one of the functions above. Returns after SIGTERM, once calls have drained."""
    credentials = Credentials.load(settings.credentials, settings.insecure)
    for address in filter(None, (settings.listen, settings.metrics)):
        credentials.check_listening(address)
    telemetry.log_to_stderr()
    message_bytes = limits.SHARD_MESSAGE_BYTES if role is shard else limits.MESSAGE_BYTES
    Server(settings, credentials, role(settings, credentials), message_bytes).run(listening)
