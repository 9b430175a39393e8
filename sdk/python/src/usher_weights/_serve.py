"""The life of a plugin process: the handshake, the gRPC server, and the exit."""

from __future__ import annotations

import io
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc

from ._config import ConfigError
from ._proto import weights_pb2 as pb
from ._service import Service, describe
from ._weights import Weight

_PROTOCOL_VERSION = 1
_MAX_MESSAGE_SIZE = 64 << 20


def serve(weight: Weight, version: str = "") -> NoReturn:
    """Run this process as a weight plugin. version is what "usher plugin status" shows.

    Print nothing to standard output before calling it. Afterwards, all output goes to the server's log.
    """
    if os.environ.get("USHER_PLUGIN") != "weight":
        sys.exit(
            "This is an usher weight plugin. "
            "Put it in the server's plugin_dir as usher-weight-NAME, and usher will launch it."
        )
    service = Service(weight, version)
    methods = {
        "Configure": _method(service.configure, pb.ConfigureRequest),
        "ScoreJobs": _method(service.score_jobs, pb.ScoreJobsRequest),
        "ScoreTenants": _method(service.score_tenants, pb.ScoreTenantsRequest),
    }
    server = grpc.server(
        ThreadPoolExecutor(max_workers=1),
        handlers=[grpc.method_handlers_generic_handler("usher.weights.v1.Weight", methods)],
        options=[("grpc.max_receive_message_length", _MAX_MESSAGE_SIZE)],
    )
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "plugin")
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|{_PROTOCOL_VERSION}|unix|{socket}|grpc", flush=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    # usher holds the other end of standard input and never writes to it, so it ends exactly when usher does.
    sys.stdin.buffer.read()
    os._exit(0)  # An ordinary exit would wait for a call that hangs.


def _method(handle: Callable[[Any], Any], request_type: Any) -> grpc.RpcMethodHandler[Any, Any]:
    def call(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return handle(request)
        except ConfigError as fault:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(fault))
        except Exception as fault:
            traceback.print_exc()
            context.abort(grpc.StatusCode.INTERNAL, describe(fault))

    return grpc.unary_unary_rpc_method_handler(
        call, request_type.FromString, lambda response: response.SerializeToString()
    )
