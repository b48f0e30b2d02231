"""TLS settings. One set of files secures both the calls that a process serves and those that it makes."""

import os
import ssl
from dataclasses import dataclass
from pathlib import Path

from fogplan_core.errors import InvalidInput

File = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. With none of them, connections are plaintext."""

    ca: File = None  # signs the servers that are called; by default, the public authorities
    cert: File = None  # this process's own certificate, as a server and as a client
    key: File = None
    client_ca: File = None  # servers only: refuse any caller without a certificate that this signed
    server_name: str | None = None  # what a called server's certificate says, if not its host

    @classmethod
    def from_environment(cls) -> "Tls":
        ca, cert, key, name = (
            os.getenv(f"FOGPLAN_TLS_{part}") for part in ("CA", "CERT", "KEY", "SERVER_NAME")
        )
        return cls(ca, cert, key, server_name=name)

    def check(self) -> None:
        """Raise InvalidInput for a bad file, which gRPC would report only as a failed bind or handshake."""
        if bool(self.cert) != bool(self.key):
            raise InvalidInput("tls", "a certificate and its key must be given together")
        if self.client_ca and not self.cert:
            raise InvalidInput("tls", "to demand certificates of its callers, a server needs one of its own")
        files: tuple[File, ...] = ()
        try:
            for authority in filter(None, (self.ca, self.client_ca)):
                files = (authority,)
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(authority)
            if self.cert:
                files = (self.cert, self.key)
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise InvalidInput(
                "tls", f"cannot use {' with '.join(map(str, files))}: {error.strerror}"
            ) from None


def read_pem(path: File) -> bytes | None:
    return Path(path).read_bytes() if path else None
