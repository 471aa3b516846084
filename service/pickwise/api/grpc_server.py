"""The gRPC interface, with health and reflection."""

from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pickwise import limits
from pickwise.api.dispatch import SERVICE, Dispatcher
from pickwise.errors import CancelledError, InvalidError, ServiceError, UnavailableError
from pickwise.threads import thread_pool

THREADS = 256
_OPTIONS = [
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES.most),
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
]


def _method_handler(
    dispatcher: Dispatcher, method: MethodDescriptor
) -> "grpc.RpcMethodHandler[Any, Any]":
    kind = GetMessageClass(method.input_type)

    # Parsed here, since gRPC's own parsing would answer a malformed request with INTERNAL.
    def parse(data: bytes) -> Message:
        try:
            return kind.FromString(data)
        except DecodeError as error:
            raise InvalidError(f"the request is not a valid {kind.DESCRIPTOR.name}") from error

    def parse_stream(chunks: Iterator[bytes]) -> Iterator[Message]:
        try:
            yield from map(parse, chunks)
        except grpc.RpcError as error:
            raise CancelledError("the caller stopped sending") from error

    def handle(data: Any, context: grpc.ServicerContext) -> bytes:
        def checkpoint() -> None:
            if not context.is_active():
                raise CancelledError("the caller stopped waiting")

        token = str(dict(context.invocation_metadata()).get("authorization", "")).removeprefix(
            "Bearer "
        )
        try:
            request = parse_stream(data) if method.client_streaming else parse(data)
            return dispatcher.call(method.name, request, token, checkpoint).SerializeToString()
        except ServiceError as error:
            context.set_trailing_metadata(tuple(error.trailers.items()))
            # Clients refuse trailers over 8 KiB, and other than ASCII a byte takes three there.
            context.abort(
                grpc.StatusCode[error.status], str(error).encode()[:2400].decode(errors="ignore")
            )

    if method.client_streaming:
        return grpc.stream_unary_rpc_method_handler(handle)
    return grpc.unary_unary_rpc_method_handler(handle)


class GrpcServer:
    def __init__(self, dispatcher: Dispatcher, address: str) -> None:
        self._server = grpc.server(thread_pool("grpc", THREADS), options=_OPTIONS)
        handlers = {method.name: _method_handler(dispatcher, method) for method in SERVICE.methods}
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
        reflection.enable_server_reflection(names, self._server)
        try:
            self.port = self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise UnavailableError(f"cannot listen on {address}: is the port in use?") from error

    def start(self) -> None:
        self._server.start()

    def stop(self, grace: float) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
