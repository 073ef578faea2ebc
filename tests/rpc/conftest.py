import contextlib
import os

import pytest

from benchmarks.servers import Server
from taxobayes import api
from tests.rpc.harness import PEER_TIMEOUT


class Servers(contextlib.ExitStack):
    """Starts servers, and kills them on leaving."""

    def __call__(self, *arguments, variables=None, **options):
        environment = {"TAXOBAYES_PEER_TIMEOUT": str(PEER_TIMEOUT), "TAXOBAYES_THREADS": "2"}
        environment |= os.environ | (variables or {})
        return self.enter_context(Server(*arguments, env=environment, **options))

    def shards(self, db, *numbers):
        return [self("shard", db, "--shard", number) for number in numbers]

    def coordinator(self, db, shards, *arguments):
        addresses = ",".join(shard.address for shard in shards)
        return self("coordinator", db, "--shard-addresses", addresses, *arguments)


@pytest.fixture
def serve():
    with Servers() as servers:
        yield servers


@pytest.fixture(scope="module")
def serve_for_module():
    with Servers() as servers:
        yield servers


@pytest.fixture(scope="module")
def server(serve_for_module, world_db):
    """Everything in one process, with no token."""
    return serve_for_module(world_db).ready()


@pytest.fixture(scope="session")
def sharded(world):
    """The world's database for a method and a number of shards. Tests must not change it."""

    def build(shards, method="minimizer"):
        db = world.folder / f"db-{method}-{shards}"
        if not db.exists():
            api.build(db, world.table(), world.taxonomy, method=method, shards=shards)
        return db

    return build


@pytest.fixture(scope="session")
def many_reads(world):
    """Enough for several batches."""
    path = world.folder / "many.fa"
    path.write_bytes(world.reads.read_bytes() * 70)
    return path
