"""The part of a belief that few steps change. It travels as a Belief that has only those fields."""

from fogplan_core.belief.packing import Context
from fogplan_core.limits import MAX_MISSION_LENGTH, MAX_STEP
from fogplan_core.wire.chart import decode_chart, write_chart
from fogplan_core.wire.checks import at_most
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.wire.ledger import NO_EVIDENCE, decode_ledger, encode_ledger
from fogplan_core.wire.palette import AS_THEY_ARE, decode_palette, encode_palette, tile_numbers
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb


def write_context(out: pb.Belief, context: Context, like: bytes) -> None:
    """All but its world."""
    out.mission = context.mission
    out.goal.MergeFromString(encode_goal(context.goal))
    if context.ledger != NO_EVIDENCE:
        out.ledger.CopyFrom(encode_ledger(context.ledger, like))
    if context.shelved is not None:
        write_chart(out.shelved, context.shelved, like)
    if context.palette:
        out.palette.extend(encode_palette(context.palette))


def encode_context(context: Context) -> bytes:
    message = pb.Belief()
    write_context(message, context, AS_THEY_ARE)
    return message.SerializeToString()


def decode_context(message: pb.Belief, world: World, step: int = MAX_STEP) -> Context:
    """With any blind run that the message has."""
    at_most("mission", message.mission, MAX_MISSION_LENGTH)
    palette = decode_palette(message.palette, world) if message.palette else ()
    known, has = tile_numbers(len(palette)), message.HasField
    return Context(
        message.mission,
        decode_goal(message.goal),
        decode_ledger(message.ledger, world, known) if has("ledger") else NO_EVIDENCE,
        decode_chart("shelved", message.shelved, step, known) if has("shelved") else None,
        palette,
        world,
    )
