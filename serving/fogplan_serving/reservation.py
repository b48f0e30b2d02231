"""Reserves TCP ports for servers that are still starting."""

import os
import socket
import sys

from fogplan_core.errors import FogplanError
from fogplan_serving.address import Address, parse_address

# Elsewhere SO_REUSEPORT is missing, or gives every connection to one process.
CAN_SHARE_PORTS = sys.platform == "linux"

_held: list["Reservation"] = []


class Reservation:
    """Holds a port without listening on it, so that callers are refused until a server is ready."""

    def __init__(self, field: str, text: str) -> None:
        address = parse_address(field, text)
        try:
            host = address.resolve()[0].host
            self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            # Only for the bind, which must not wait for a dead server's connections to time out.
            # On Windows the option would take a port that is in use.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            self._socket.bind((host, address.port))
        except OSError as error:
            raise cannot_listen(address, error) from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        self.address = str(address._replace(port=self._socket.getsockname()[1]))

    def share(self) -> None:
        """Lets a socket that asks for SO_REUSEPORT bind beside this one. No other reservation can."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)

    def release(self) -> None:
        self._socket.close()


def hold_for_workers(field: str, text: str) -> str:
    """Reserve a port and return its address. Where ports can be shared, it stays reserved across restarts."""
    claim = Reservation(field, text)
    if CAN_SHARE_PORTS:
        claim.share()
        _held.append(claim)
    else:
        claim.release()
    return claim.address


def cannot_listen(address: Address, error: OSError) -> FogplanError:
    return FogplanError(f"cannot listen on {address}: {(error.strerror or str(error)).lower()}")
