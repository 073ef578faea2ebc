"""Tokens, TLS, and what a server does by default."""

import os
import shutil
import ssl
import stat
import urllib.error
import urllib.request

import pytest

from taxobayes import api
from taxobayes.core.errors import ServiceError, UsageError
from taxobayes.rpc import serving
from taxobayes.rpc.certificates import write_credentials
from taxobayes.rpc.security import Address, Credentials
from taxobayes.rpc.settings import CoordinatorSettings, Settings
from tests.rpc.harness import WRITE_TOKEN
from tests.world import taxobayes

READ = ["ACGT" * 30]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credentials") / "made"
    assert taxobayes("credentials", folder, "--host", "*.example.org").returncode == 0
    return folder


@pytest.fixture
def holding(folder, tmp_path_factory):
    """The credentials of someone who was given only some of the files."""

    def copy(*names):
        own = tmp_path_factory.mktemp("own")
        for name in names:
            shutil.copy(folder / name, own)
        return Credentials.load(own)

    return copy


def call(server, credentials):
    with api.Client(server.address, credentials) as client:
        return client.call(READ)


def test_credentials_are_private_and_never_overwritten(folder):
    assert {stat.S_IMODE(it.stat().st_mode) for it in folder.iterdir()} == {0o600}
    token = (folder / "token").read_text()
    with pytest.raises(UsageError, match="exists"):
        write_credentials(folder, [], 1)
    assert (folder / "token").read_text() == token not in repr(Credentials.load(folder))


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "node7", "localhost.example"])
def test_beyond_loopback_needs_tls_and_a_token(host, folder, holding):
    """These checks come before any socket is opened, and this test opens none."""
    address = Address.of(f"{host}:50051")
    for lacking in (Credentials(), Credentials(token=WRITE_TOKEN), holding("server.key")):
        with pytest.raises(UsageError, match="needs TLS and a token"):
            lacking.check_listening(address)
    with pytest.raises(UsageError, match="needs TLS"):
        Credentials(token=WRITE_TOKEN).check_calling(address)
    for enough in (Credentials.load(folder), Credentials(insecure=True)):
        enough.check_listening(address)
        enough.check_calling(address)


@pytest.mark.parametrize("flag", ["listen", "metrics"])
def test_serve_applies_that_check_before_it_starts_anything(flag):
    def role(*_):
        pytest.fail("the services were started")

    with pytest.raises(UsageError, match="needs TLS and a token"):
        serving.serve(role, Settings.of(database="db", **{flag: "0.0.0.0:0"}), print)


def test_settings(monkeypatch):
    monkeypatch.setenv("TAXOBAYES_SHARD_ADDRESSES", "a:1, [::1]:2 grpc://A:1/,")
    monkeypatch.setenv("TAXOBAYES_MAX_STREAMS", "7")
    monkeypatch.setenv("TAXOBAYES_METRICS", "localhost:9")
    settings = CoordinatorSettings.of(database="db", max_streams="9", spool_quota="1 GB")
    assert settings.listen.is_loopback and not settings.insecure
    assert settings.shard_addresses == [("a", 1), ("::1", 2)]
    assert (settings.max_streams, settings.spool_quota, settings.metrics.port) == (9, 1 << 30, 9)
    for flags, words in (
        ({}, "DB .TAXOBAYES_DATABASE"),
        ({"database": "db", "listen": "50051"}, "is not HOST:PORT"),
        ({"database": "db", "max_streams": "0"}, "--max-streams"),
    ):
        with pytest.raises(UsageError, match=words):
            CoordinatorSettings.of(**flags)


def test_a_token_file_as_an_editor_saves_it(tmp_path):
    for encoding in ("ascii", "utf-8-sig"):
        (tmp_path / "token").write_text(f"{WRITE_TOKEN}\r\n", encoding)
        assert Credentials.load(tmp_path).token == WRITE_TOKEN
    (tmp_path / "token").write_text("\n")
    with pytest.raises(UsageError, match="a token is 16"):
        Credentials.load(tmp_path)


def test_a_server_with_no_write_token_is_read_only(server):
    for credentials in (Credentials(), Credentials(write_token=WRITE_TOKEN)):
        remote = api.RemoteDatabase(server.url, credentials=credentials)
        with pytest.raises(ServiceError, match="read-only"):
            remote.remove("s11-0")
        assert len(remote.log()) == 1


def test_tls_and_tokens(serve, world, world_db, folder, holding, tmp_path):
    db = shutil.copytree(world_db, tmp_path / "db")
    server = serve(db, "--credentials", folder).ready()
    reader, stranger = holding("ca.pem", "token"), holding("ca.pem")
    assert call(server, reader)
    write_credentials(tmp_path / "other", [], 1)
    for credentials, words in (
        (stranger, "token is missing or wrong"),
        (stranger._replace(token=reader.token[:-1]), "token is missing or wrong"),
        (reader._replace(folder=None), "no answer"),
        (reader._replace(folder=tmp_path / "other"), "no answer"),
    ):
        with pytest.raises(ServiceError, match=words):
            call(server, credentials)
    for change in (
        lambda it: it.add(world.table({"s11-0": 12}), replace=True),
        lambda it: it.retax(labels={"s11-1": 12}),
        lambda it: it.remove("s11-2"),
    ):
        with pytest.raises(ServiceError, match="needs the write token"):
            change(api.RemoteDatabase(server.url, credentials=reader))
        change(api.RemoteDatabase(server.url, credentials=holding("ca.pem", "write-token")))
    assert len(api.Database(db).log()) == 4
    environment = os.environ | {"TAXOBAYES_CREDENTIALS": str(stranger.folder)}
    assert taxobayes("health", server.address, env=environment).returncode == 0
    assert reader.token not in server.log

    context = ssl.create_default_context(cafile=folder / "ca.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    opener, site = urllib.request.build_opener(*handlers), server.wait_for("listening")["metrics"]
    assert opener.open(f"https://{site}/readyz").status == 200
    with pytest.raises(urllib.error.HTTPError, match="401"):
        opener.open(f"https://{site}/metrics")
    opener.addheaders = [("Authorization", f"Bearer {reader.token}")]
    assert b'status="UNAUTHENTICATED"} 2.0' in opener.open(f"https://{site}/metrics").read()


def test_mutual_tls_from_client_to_shard(serve, world_db, folder, holding):
    secured = "--credentials", folder, "--mutual-tls"
    shard = serve("shard", world_db, "--shard", 1, *secured)
    front = serve.coordinator(world_db, [shard], *secured).ready()
    assert call(front, holding("ca.pem", "token", "client.pem", "client.key"))
    with pytest.raises(ServiceError, match="no answer"):
        call(front, holding("ca.pem", "token"))
