"""What every call passes through: tokens, limits, errors as statuses, metrics and the log."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from taxobayes.core.errors import InputError, LimitError, TaxobayesError
from taxobayes.rpc import telemetry
from taxobayes.rpc.security import Credentials
from taxobayes.rpc.transport import status_of

_HEALTH = "/grpc.health.v1.Health/"
_TRAINER, _ONLY_READS = "/taxobayes.v1.TrainerService/", ("ListVersions",)
_UNCOUNTED = ("Check", "DescribeShard")  # a busy server must not look dead
_UNCOUNTED_IDLE = 10.0  # seconds; such a call has one small request, and may need no token


class _Call:
    """One call in progress, which knows how long it has been waiting for its client."""

    def __init__(self, name: str, handler: Any, context: grpc.ServicerContext) -> None:
        self.name, self.context, self._handler = name, context, handler
        self.waiting_since: float | None = None

    def _requests(self, raw: Iterator[bytes]) -> Iterator[Any]:
        while True:
            self.waiting_since = time.monotonic()
            data = next(raw, None)
            self.waiting_since = None
            if data is None:
                return
            telemetry.BYTES.labels(self.name, "in").inc(len(data))
            try:
                request = self._handler.request_deserializer(data)
            except DecodeError:
                raise InputError(f"malformed message: not a request for {self.name}") from None
            del data
            yield request

    def responses(self, raw: Iterator[bytes]) -> Iterator[bytes]:
        handler, requests = self._handler, self._requests(raw)
        given = requests if handler.request_streaming else next(requests, None)
        if given is None:
            raise InputError("the call has no request")
        method = handler.unary_unary or handler.unary_stream or handler.stream_stream
        answer = method(given, self.context)
        with contextlib.ExitStack() as stack:
            if handler.response_streaming:
                stack.callback(answer.close)
            for response in answer if handler.response_streaming else [answer]:
                is_encoded = isinstance(response, bytes)
                data = response if is_encoded else handler.response_serializer(response)
                telemetry.BYTES.labels(self.name, "out").inc(len(data))
                self.waiting_since = time.monotonic()
                yield data
                self.waiting_since = None


class Gate(grpc.ServerInterceptor):
    def __init__(self, credentials: Credentials, max_streams: int) -> None:
        self._credentials, self._max_streams = credentials, max_streams
        self._room = threading.Semaphore(max_streams)
        self._calls: set[_Call] = set()

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def drop_idle(self, timeout: float) -> None:
        """Such a call would hold a thread, and an old version's memory, for ever."""
        for call in list(self._calls):
            since = call.waiting_since
            patience = _UNCOUNTED_IDLE if call.name in _UNCOUNTED else timeout
            if since is not None and time.monotonic() - since > patience:
                telemetry.log("dropped an idle client", logging.WARNING, method=call.name)
                call.context.cancel()

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: Any
    ) -> Any:
        handler = continuation(details)
        if handler is None or details.method == f"{_HEALTH}Watch":  # which holds no thread
            return handler

        def stream(raw: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            call = _Call(details.method.rpartition("/")[2], handler, context)
            with self._recorded(call, always=handler.response_streaming):
                if not details.method.startswith(_HEALTH):
                    self._authorise(call, details)
                with self._admitted(call):
                    yield from call.responses(raw)

        def single(raw: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            return b"".join(stream(raw, context))

        # The wire does not tell one request from a stream of them. Taking every call as a stream
        # of bytes means that no request is read before its caller is let in.
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream)
        return grpc.stream_unary_rpc_method_handler(single)

    def _authorise(self, call: _Call, details: Any) -> None:
        credentials = self._credentials
        shown = dict(details.invocation_metadata).get("authorization", "")
        writes = details.method.startswith(_TRAINER) and call.name not in _ONLY_READS
        if not credentials.admits(shown):
            why = "the token is missing or wrong. Set TAXOBAYES_CREDENTIALS or TAXOBAYES_TOKEN."
            call.context.abort(grpc.StatusCode.UNAUTHENTICATED, why)
        if writes and not credentials.admits(shown, to_write=True):
            why = "changing the database needs the write token. Set TAXOBAYES_WRITE_TOKEN."
            if credentials.write_token is None:
                why = "the server was started without a write token, so it is read-only"
            call.context.abort(grpc.StatusCode.PERMISSION_DENIED, why)

    @contextlib.contextmanager
    def _admitted(self, call: _Call) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if call.name not in _UNCOUNTED:
                if not self._room.acquire(blocking=False):
                    raise LimitError(
                        f"the server is at its limit of {self._max_streams} calls at once. "
                        "Try again later, or raise its --max-streams."
                    )
                stack.callback(self._room.release)
                stack.enter_context(telemetry.ACTIVE.track_inprogress())
            self._calls.add(call)
            stack.callback(self._calls.remove, call)
            yield

    @contextlib.contextmanager
    def _recorded(self, call: _Call, *, always: bool) -> Iterator[None]:
        """A short call that succeeds is counted, but not logged."""
        context: Any = call.context
        started, status, problem = time.monotonic(), grpc.StatusCode.CANCELLED, None
        try:
            yield
            status = context.code() or grpc.StatusCode.OK
        except grpc.RpcError:  # the client has gone
            raise
        except TaxobayesError as error:
            status, details, metadata = status_of(error)
            problem = str(error)
            context.set_trailing_metadata(metadata)
            context.abort(status, details)
        except Exception:
            if context.code() is not None:  # it was aborted on purpose
                status = context.code()
                raise
            status = grpc.StatusCode.INTERNAL
            telemetry.log("a call failed unexpectedly", logging.ERROR, method=call.name)
            context.abort(status, "the server failed; its log says why")
        finally:
            seconds = time.monotonic() - started
            telemetry.CALLS.labels(call.name, status.name).inc()
            telemetry.SECONDS.labels(call.name).observe(seconds)
            if always or status != grpc.StatusCode.OK:
                facts: dict[str, Any] = {
                    "status": status.name,
                    "seconds": round(seconds, 3),
                    "problem": problem,
                }
                telemetry.log("call", method=call.name, peer=context.peer(), **facts)
