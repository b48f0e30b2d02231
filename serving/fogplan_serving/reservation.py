"""Claims on TCP ports."""

import socket

from fogplan_core.errors import FogplanError
from fogplan_serving.address import Address, parse_address


class Reservation:
    """Holds a port without listening on it, so that callers are refused until a server is warm.

    Only a socket that asks for SO_REUSEPORT can bind beside it, and no other reservation can.
    """

    def __init__(self, field: str, text: str) -> None:
        address = parse_address(field, text)
        try:
            host = address.resolve()[0].host
            self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            # Only for the bind, which must not wait for a dead server's connections to time out.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind((host, address.port))
        except OSError as error:
            raise cannot_listen(address, error) from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.address = str(address._replace(port=self._socket.getsockname()[1]))

    def release(self) -> None:
        self._socket.close()


def cannot_listen(address: Address, error: OSError) -> FogplanError:
    return FogplanError(f"cannot listen on {address}: {(error.strerror or str(error)).lower()}")
