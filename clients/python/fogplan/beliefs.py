"""Saves, loads and validates beliefs. A file is a gzipped fogplan.v1.Belief."""

import gzip
import os
import struct
import zlib

from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.files import write_file
from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.wire.resuming import decode_resumed
from fogplan_core.wire.validation import parse
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb


def save_belief(belief: Belief | None, path: str | os.PathLike[str]) -> None:
    """Write a belief to a file, atomically."""
    write_file(path, gzip.compress(_encode(belief).SerializeToString(), mtime=0))


def load_belief(path: str | os.PathLike[str]) -> Belief:
    """Read a belief. Raises InvalidInput for a file that is damaged, inconsistent or from a later release."""
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_MESSAGE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        data = b""
    if not 0 < len(data) <= MAX_MESSAGE_BYTES:
        raise InvalidInput("belief", f"{os.fspath(path)} is damaged, or is not a saved belief")
    return decode_belief(parse(pb.Belief, data, "belief"))


def validated_belief(belief: Belief | None, world: World) -> Belief | None:
    """A copy of the belief, checked as a server would. Raises InvalidInput if it is of another world."""
    return None if belief is None else decode_resumed(_encode(belief), world)


def _encode(belief: Belief | None) -> pb.Belief:
    if not isinstance(belief, Belief):
        raise InvalidInput(
            "belief", f"expected an agent's belief after its first step, not {type(belief).__name__}"
        )
    message = pb.Belief()
    try:
        write_belief(message, belief)
    except (AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise InvalidInput("belief", f"a part has the wrong type or range: {error}") from None
    return message
