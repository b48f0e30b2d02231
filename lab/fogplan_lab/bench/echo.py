"""The peer of the transport benchmark: a gRPC server, with every default, whose one method does nothing."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

METHOD = "/echo/Echo"


def _serve() -> None:
    handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
        lambda request, _: request
    )
    server = grpc.server(
        ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("echo", {"Echo": handler})]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    print(
        json.dumps({"event": "serving", "pid": os.getpid(), "address": address, "metrics": None}),
        file=sys.stderr,
    )
    server.wait_for_termination()


if __name__ == "__main__":
    _serve()
