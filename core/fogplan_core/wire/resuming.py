"""Decodes a belief in order to continue its episode, which must stay in the world that it began in."""

import re

from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.palette import decode_world, encode_world
from fogplan_core.world.declared import Declared
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_proto.v1 import belief_pb2 as pb


def decode_resumed(message: pb.Belief, world: World) -> Belief:
    """Decode a belief for an agent that plans in `world`. Raises InvalidInput if it was made in another."""
    text = encode_world(world)
    # Both are read from text, since equal worlds may have their rows in another order in memory.
    if message.world != text and (keys := _differences(decode_belief(message), decode_world(text))):
        raise InvalidInput(
            "belief.world",
            f"the belief was made in a world that differs in its {', '.join(keys)}; "
            "resume with that world, which is `belief.world`",
        )
    return decode_belief(message, world)


def _differences(belief: Belief, world: World) -> list[str]:
    """The keys in which `world` differs from the belief's own in a way that bears on the episode."""
    own = belief.world
    keys = {key for key, a, b in zip(Declared._fields, own.declared, world.declared, strict=True) if a != b}
    # Two processes may have registered different names with minigrid, which is harmless if they are unused.
    used = set(re.findall(r"'([^']+)'", repr((belief.palette, belief.goal))))
    for key, channel in (("types", "type"), ("colours", "colour")):
        stock = {part for entry in getattr(USUAL_WORLD.parts, key) for part in entry}
        ours, theirs = (set(getattr(each.parts, key)) for each in (own, world))
        parts = [part for entry in ours ^ theirs for part in entry]
        names = {f"{channel}{part}" if isinstance(part, int) else part for part in parts}
        if len(set(parts)) == len(parts) and stock.isdisjoint(parts) and used.isdisjoint(names):
            keys.discard(key)
    # A belief of 0.1.0 records neither a world nor the `tile_types` that it was made with.
    if not (own.declared.tiles or belief.palette) and all(
        world.names.read(row.tile).kind not in ("", "object", *KIND_NAMES) for row in world.declared.tiles
    ):
        keys.discard("tiles")
    return sorted({key.removeprefix("without_") for key in keys})
