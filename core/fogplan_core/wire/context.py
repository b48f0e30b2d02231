"""Converts a belief's `Context` to and from a `Belief` message, whose other fields it leaves alone."""

from fogplan_core.belief.context import Context
from fogplan_core.belief.value import Belief
from fogplan_core.limits import MAX_MISSION_LENGTH, MAX_STEP
from fogplan_core.wire.chart import decode_chart, write_chart
from fogplan_core.wire.codec import Scope
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.wire.ledger import NO_EVIDENCE, decode_ledger, write_ledger
from fogplan_core.wire.palette import decode_palette, encode_palette, tile_numbers
from fogplan_core.wire.validation import at_most
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb


def write_context(out: pb.Belief, context: Context | Belief) -> None:
    """Write all of the context but its world, which travels in the options."""
    out.mission, out.has_remark = context.mission, context.has_remark
    out.goal.MergeFromString(encode_goal(context.goal))
    if context.ledger != NO_EVIDENCE:
        write_ledger(out.ledger, context.ledger)
    if context.shelved is not None:
        write_chart(out.shelved, context.shelved)
    if context.palette:
        out.palette.extend(encode_palette(context.palette))


def encode_context(context: Context) -> bytes:
    message = pb.Belief()
    write_context(message, context)
    return message.SerializeToString()


def decode_context(message: pb.Belief, world: World, step: int = MAX_STEP) -> Context:
    """Unlike `context_of`, it keeps the ledger's blind run if the message has one."""
    at_most("mission", message.mission, MAX_MISSION_LENGTH)
    palette = decode_palette(message.palette, world) if message.palette else ()
    scope, has = Scope(step, tile_numbers(len(palette))), message.HasField
    return Context(
        mission=message.mission,
        goal=decode_goal(message.goal),
        ledger=decode_ledger(message.ledger, world, scope) if has("ledger") else NO_EVIDENCE,
        shelved=decode_chart("shelved", message.shelved, scope) if has("shelved") else None,
        palette=palette,
        world=world,
        has_remark=message.has_remark,
    )
