"""Helpers for tests that run real servers on loopback."""

import contextlib
import queue
import socket
import threading

import grpc
import pytest

from taxobayes.rpc.security import Address
from taxobayes.sequences.reads import ReadFiles, read_blocks

WRITE_TOKEN = "write-0123456789abcdef"
# Long enough that a healthy peer on a crowded machine is never taken for dead.
PEER_TIMEOUT = 5


def reads_in(path):
    """The (id, sequence) of each record of a FASTA file with one line for each."""
    lines = path.read_text().splitlines()
    return [(id[1:], sequence) for id, sequence in zip(lines[::2], lines[1::2], strict=True)]


def batch_in(path):
    (block,) = read_blocks(ReadFiles(path))
    return block.parse()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def channel_to(server):
    """A channel with gRPC's defaults, as a client in another language would have."""
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


@contextlib.contextmanager
def refused(status, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == status, caught.value.details()
    assert words in caught.value.details()


class Conversation:
    """A stream whose requests are sent one by one."""

    def __init__(self, method, **options):
        self._requests = queue.SimpleQueue()
        self.call = method(iter(self._requests.get, None), **options)

    def send(self, request):
        self._requests.put(request)

    def ask(self, request):
        self.send(request)
        return next(self.call)

    def finish(self):
        self.send(None)
        return list(self.call)


class Cable:
    """Forwards TCP to a server until it is cut. Then it passes nothing, and closes nothing."""

    def __init__(self, server):
        self._target, self._sockets = Address.of(server.address), []
        self._whole = threading.Event()
        self._whole.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.cut, self.mend = self._whole.clear, self._whole.set
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._forward, args=pair, daemon=True).start()

    def _forward(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and self._whole.wait():
                sink.sendall(data)
            self._whole.wait()
            sink.shutdown(socket.SHUT_WR)

    def close(self):
        for each in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.mend()
