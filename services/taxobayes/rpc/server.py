"""A server's life: listen, follow the database, say whether it is ready, and drain."""

import contextlib
import logging
import signal
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from taxobayes.core.errors import ServiceError, TaxobayesError, UsageError
from taxobayes.core.files import replacing
from taxobayes.rpc import telemetry
from taxobayes.rpc.gate import Gate
from taxobayes.rpc.security import Address, Credentials
from taxobayes.rpc.settings import Settings
from taxobayes.rpc.transport import connection_options

POLL_SECONDS = 0.25
_SPARE_THREADS = 16  # for health checks, and to refuse the calls that are over the limit


class Service(Protocol):
    name: str  # in full, such as taxobayes.v1.ShardService

    def add_to(self, server: grpc.Server) -> None: ...

    def refresh(self) -> None:
        """Catches up with the database's folder, or raises why it cannot. May take long."""

    @property
    def ready(self) -> bool: ...


def _tls(credentials: Credentials, mutual: bool) -> grpc.ServerCredentials:
    key, certificate = map(credentials.needed, ("server.key", "server.pem"))
    try:  # gRPC would only say that it cannot bind
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise UsageError(f"{key} and {certificate} are not a key and its certificate") from None
    authority = credentials.needed("ca.pem").read_bytes() if mutual else None
    pair = (key.read_bytes(), certificate.read_bytes())
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=mutual)


class Server:
    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        services: Sequence[Service],
        message_bytes: int,
    ) -> None:
        self._settings, self._credentials, self._services = settings, credentials, services
        self._gate = Gate(credentials, settings.max_streams)
        self._health = health.HealthServicer()
        self._states: dict[str, bool] = {}
        self._stopping = False
        self._fatal: UsageError | None = None
        options = [
            *connection_options(settings.peer_timeout, message_bytes),
            ("grpc.http2.max_ping_strikes", 0),  # by default, clients that ping often are cut off
            ("grpc.so_reuseport", 0),  # by default, a second server would quietly share the port
        ]
        threads = settings.max_streams + _SPARE_THREADS
        self._server = grpc.server(
            ThreadPoolExecutor(threads), interceptors=[self._gate], options=options
        )
        for service in services:
            service.add_to(self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*(it.name for it in services), health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    def _bind(self) -> Address:
        address, mutual = self._settings.listen, self._settings.mutual_tls
        if mutual and not self._credentials.folder:
            raise UsageError("--mutual-tls needs --credentials")
        try:
            if self._credentials.folder:
                port = self._server.add_secure_port(str(address), _tls(self._credentials, mutual))
            else:
                port = self._server.add_insecure_port(str(address))
        except RuntimeError:
            raise ServiceError(
                f"cannot listen on {address}: it is in use, or is not this machine's"
            ) from None
        return address._replace(port=port)

    def _follow(self, service: Service) -> None:
        last, has_served = None, False
        while not self._stopping:
            problem = None
            try:
                service.refresh()
            except Exception as error:
                if isinstance(error, UsageError) and not has_served:  # waiting will not mend it
                    self._fatal, self._stopping = error, True
                elif (problem := str(error)) != last:
                    level = logging.WARNING if isinstance(error, TaxobayesError) else logging.ERROR
                    telemetry.log("waiting", level, service=service.name, problem=problem)
            last, has_served = problem, has_served or service.ready
            time.sleep(POLL_SECONDS)

    def _publish_health(self) -> None:
        states = {service.name: service.ready and not self._stopping for service in self._services}
        states[""] = all(states.values())
        if states != self._states:
            answers = health_pb2.HealthCheckResponse
            for name, ready in states.items():
                self._health.set(name, answers.SERVING if ready else answers.NOT_SERVING)
            if states[""] != self._states.get("", False):
                telemetry.log("ready" if states[""] else "not ready")
            telemetry.READY.set(states[""])
            self._states = states

    def _start(self) -> Address:
        settings, metrics = self._settings, None
        address = self._bind()
        self._publish_health()
        if settings.metrics:
            metrics = str(
                telemetry.serve_metrics(
                    settings.metrics, self._credentials, lambda: self._states[""]
                )
            )
        self._server.start()
        tls = bool(self._credentials.folder)
        telemetry.log("listening", address=str(address), metrics=metrics, tls=tls)
        for service in self._services:
            threading.Thread(target=self._follow, args=(service,), daemon=True).start()
        return address

    def _drain(self) -> None:
        telemetry.log("draining")
        self._stopping = True
        self._publish_health()
        stopped = self._server.stop(self._settings.drain_timeout)
        stopped.wait()
        deadline = time.monotonic() + 2  # for cancelled calls to tidy up
        while self._gate.busy and time.monotonic() < deadline:
            time.sleep(0.02)
        telemetry.log("stopped")

    def run(self, listening: Callable[[Address], None]) -> None:
        """Serves until SIGTERM or SIGINT. A second one cuts the drain short."""

        def stop(*_: object) -> None:
            if self._stopping:
                raise KeyboardInterrupt
            self._stopping = True

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)
        with contextlib.ExitStack() as stack:
            address = self._start()
            stack.callback(self._drain)
            if path := self._settings.address_file:
                with replacing(path) as file:
                    file.write(f"{address}\n".encode())
                if path.is_file():
                    stack.callback(path.unlink, missing_ok=True)
            listening(address)
            while not self._stopping:
                self._publish_health()
                self._gate.drop_idle(self._settings.idle_timeout)
                time.sleep(POLL_SECONDS / 5)
        if self._fatal:
            raise self._fatal
