"""A client's channel, on which failures become our own errors."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Self, TypeVar

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from taxobayes.core.errors import ServiceError, UsageError
from taxobayes.rpc.limits import PEER_TIMEOUT
from taxobayes.rpc.security import Address, Credentials
from taxobayes.rpc.transport import bearer, error_of, open_channel

Request = TypeVar("Request")
Response = TypeVar("Response")


def _peer_timeout() -> float:
    text = os.environ.get("TAXOBAYES_PEER_TIMEOUT") or PEER_TIMEOUT
    with contextlib.suppress(ValueError):
        if 1 <= float(text) <= 1e6:
            return float(text)
    raise UsageError(f"TAXOBAYES_PEER_TIMEOUT is a number of seconds, 1 or more, not {text!r}")


class Connection:
    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        """By default the credentials are those of the TAXOBAYES_* environment variables."""
        self.address = Address.of(address)
        self._credentials = credentials or Credentials.from_environment()
        self._timeout = _peer_timeout()
        self._channel = open_channel(self.address, self._credentials, self._timeout)
        self._token = self._credentials.token or self._credentials.write_token

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise error_of(failure, self.address) from None

    def _ask(self, method: Callable[..., Response], request: object, **options: float) -> Response:
        with self._translated():
            return method(request, metadata=bearer(self._token), **options)

    def _receive(self, call: Any) -> Iterator[Any]:
        try:
            with self._translated():
                yield from call
        finally:
            call.cancel()

    def _exchange(
        self,
        method: Callable[..., Iterator[Response]],
        requests: Iterable[Request],
        token: str | None = None,
    ) -> Generator[Response, None, None]:
        """A failure in making the requests cancels the call, and is the one that is raised."""
        failures: list[Exception] = []
        begun = threading.Event()

        def sent() -> Iterator[Request]:  # on one of gRPC's threads
            try:
                yield from requests
            except Exception as error:
                failures.append(error)
                begun.wait()
                call.cancel()  # type: ignore[attr-defined]

        call = method(sent(), metadata=bearer(token or self._token))
        begun.set()
        try:
            yield from self._receive(call)
        except ServiceError:
            if not failures:
                raise
        if failures:
            raise failures[0]

    def wait_until_ready(self, seconds: float = 0) -> None:
        """Returns once the server can answer. With no `seconds`, it asks just once."""
        deadline = time.monotonic() + seconds
        stub: Any = health_pb2_grpc.HealthStub(self._channel)
        while True:
            try:
                answer = self._ask(
                    stub.Check, health_pb2.HealthCheckRequest(), timeout=self._timeout
                )
                if answer.status == answer.SERVING:
                    return
                raise ServiceError(f"{self.address}: is running, but not ready. Its log says why.")
            except ServiceError:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(0.05)
