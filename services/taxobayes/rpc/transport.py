"""What servers and clients must agree on: connection settings, tokens, and errors as statuses."""

import os
from typing import Any

# gRPC's own log repeats, in another format, what reaches us as a status.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc

from taxobayes.core import errors
from taxobayes.rpc.limits import PEER_TIMEOUT
from taxobayes.rpc.security import Address, Credentials

Metadata = tuple[tuple[str, str], ...]

_KIND = "taxobayes-error"  # trailing metadata, since several errors share a status
_STATUSES: dict[type[errors.TaxobayesError], grpc.StatusCode] = {
    errors.UsageError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.DatabaseError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.OutputError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.ServiceError: grpc.StatusCode.UNAVAILABLE,
}
# A status travels in metadata, of which clients may refuse more than 8 KB.
_LONGEST_DETAILS = 2400  # bytes, each of which may be escaped as three


def connection_options(timeout: float, message_bytes: int) -> list[tuple[str, int]]:
    """For both ends: pings find a dead peer within 1.5 × `timeout` seconds."""
    half = int(500 * timeout)
    return [
        ("grpc.keepalive_time_ms", half),
        ("grpc.keepalive_timeout_ms", half),
        ("grpc.http2.ping_timeout_ms", 2 * half),  # for other pings, which hold back keepalive's
        ("grpc.http2.max_pings_without_data", 0),  # by default, pings stop after two
        ("grpc.max_receive_message_length", message_bytes),
    ]


def open_channel(
    address: Address, credentials: Credentials, timeout: float = PEER_TIMEOUT
) -> grpc.Channel:
    credentials.check_calling(address)
    options = [
        *connection_options(timeout, -1),
        ("grpc.min_reconnect_backoff_ms", int(1000 * timeout)),  # in truth, the time to connect
        ("grpc.initial_reconnect_backoff_ms", 200),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),  # a restarted pod has a new address
        ("grpc.use_local_subchannel_pool", 1),  # so that a new channel is a new connection
        ("grpc.enable_retries", 0),  # it would buffer requests; replicas.py retries instead
        ("grpc.enable_http_proxy", 0),  # a cluster's proxy is for the internet, not its own nodes
    ]
    target = f"dns:///{address}"
    if credentials.folder is None:
        return grpc.insecure_channel(target, options)
    files = map(credentials.file, ("ca.pem", "client.key", "client.pem"))
    authority, key, certificate = files
    own = (key, certificate) if key and certificate else (None, None)
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(authority, *own), options)


def bearer(token: str | None) -> Metadata:
    return (("authorization", f"Bearer {token}"),) if token else ()


def status_of(error: errors.TaxobayesError) -> tuple[grpc.StatusCode, str, Metadata]:
    kind = next((it for it in type(error).__mro__ if it in _STATUSES), errors.ServiceError)
    details = str(error).encode(errors="replace")
    if len(details) > _LONGEST_DETAILS:
        details = details[:_LONGEST_DETAILS] + b"... (cut short; the server's log has it all)"
    return _STATUSES[kind], details.decode(errors="ignore"), ((_KIND, kind.__name__),)


def error_of(failure: grpc.RpcError, address: Address) -> errors.TaxobayesError:
    """The error that the server raised or, if it raised none, what became of the call."""
    trailers: Any = failure.trailing_metadata() or ()
    named = dict(trailers).get(_KIND)
    details = failure.details()
    for kind in _STATUSES:
        if kind.__name__ == named:
            ours = kind in (errors.UsageError, errors.InputError)
            return kind(details if ours else f"{address}: {details}")
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return errors.LimitError(f"{address}: {details}")
    if failure.code() == grpc.StatusCode.UNAVAILABLE:
        return errors.ServiceError(
            f"{address}: no answer ({details}). Is the server running, and do both ends use the "
            "same credentials?"
        )
    if failure.code() == grpc.StatusCode.CANCELLED:
        return errors.ServiceError(
            f"{address}: cancelled the call. It has stopped, or waited for its --idle-timeout."
        )
    if failure.code() == grpc.StatusCode.UNIMPLEMENTED:
        return errors.ServiceError(f"{address}: another of the services listens there")
    return errors.ServiceError(f"{address}: {failure.code().value[1]}: {details}")
