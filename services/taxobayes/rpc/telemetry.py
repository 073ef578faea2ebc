"""A server's log, as lines of JSON, and its metrics."""

import json
import logging
import socket
import ssl
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import prometheus_client as prometheus

from taxobayes.core.errors import ServiceError
from taxobayes.rpc.limits import PEER_TIMEOUT
from taxobayes.rpc.security import Address, Credentials

CALLS = prometheus.Counter("taxobayes_calls", "Finished calls.", ["method", "status"])
SECONDS = prometheus.Histogram(
    "taxobayes_call_seconds",
    "How long calls took.",
    ["method"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
)
BYTES = prometheus.Counter("taxobayes_message_bytes", "Bytes of messages.", ["method", "direction"])
ACTIVE = prometheus.Gauge("taxobayes_active_calls", "Calls that count towards --max-streams.")
READS = prometheus.Counter("taxobayes_reads", "Reads called by a coordinator or scored by a shard.")
FAILOVERS = prometheus.Counter("taxobayes_failovers", "Batches that a replica failed to score.")
VERSIONS = prometheus.Gauge("taxobayes_versions", "Versions of the database in use.")
SPOOLED = prometheus.Gauge("taxobayes_spool_bytes", "Bytes that count towards --spool-quota.")
READY = prometheus.Gauge("taxobayes_ready", "1 while the server can answer.")

_LOGGER = logging.getLogger("taxobayes")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler])
    _LOGGER.setLevel(logging.INFO)


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    """At the level of errors, the line has the traceback."""
    _LOGGER.log(level, event, extra={"fields": fields}, exc_info=level >= logging.ERROR)


def serve_metrics(address: Address, credentials: Credentials, ready: Callable[[], bool]) -> Address:
    """Answers HTTP for the rest of the process's life. Returns the address that it got."""

    class Handler(BaseHTTPRequestHandler):
        timeout = PEER_TIMEOUT

        def do_GET(self) -> None:
            status, body = HTTPStatus.OK, b""
            if self.path == "/metrics":
                if credentials.admits(self.headers.get("Authorization", "")):
                    body = prometheus.generate_latest()
                else:
                    status = HTTPStatus.UNAUTHORIZED
            elif self.path == "/readyz":
                status = HTTPStatus.OK if ready() else HTTPStatus.SERVICE_UNAVAILABLE
            elif self.path != "/livez":
                status = HTTPStatus.NOT_FOUND
            self.send_response_only(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(body or f"{status.phrase}\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            log("a request for metrics broke off", logging.WARNING)

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise ServiceError(f"cannot listen on {address}: {error.strerror}") from error
    if credentials.folder:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(credentials.needed("server.pem"), credentials.needed("server.key"))
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return address._replace(port=server.server_port)
