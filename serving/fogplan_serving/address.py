"""Parses and resolves `host:port` addresses."""

import ipaddress
import socket
from typing import NamedTuple

from fogplan_core.errors import InvalidInput

LOOPBACK = "127.0.0.1"
UNIX = "unix:"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def resolve(self) -> list["Address"]:
        """The numeric addresses behind this one. Raises OSError for a name that has none."""
        found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        return sorted({Address(str(entry[4][0]), self.port) for entry in found})

    @property
    def is_loopback(self) -> bool:
        return all(ipaddress.ip_address(address.host).is_loopback for address in self.resolve())


def parse_address(field: str, text: str) -> Address:
    """`host:port`. A bare port, or `:port`, is on loopback."""
    host, _, port = (part.strip() for part in text.rpartition(":"))
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    elif ":" in host:
        port = ""
    try:
        host.encode("idna")
        if "/" not in host and port.isdecimal() and int(port) < 1 << 16:
            return Address(host or LOOPBACK, int(port))
    except ValueError:
        pass
    raise InvalidInput(field, f"{text.strip()!r} is not HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051")


def parse_addresses(field: str, text: str) -> list[Address]:
    """A list with commas or semicolons between its addresses."""
    parts = [part for part in text.replace(";", ",").split(",") if part.strip()]
    return [parse_address(field, part) for part in parts or [text]]
