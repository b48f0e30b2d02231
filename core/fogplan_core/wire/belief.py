"""Converts a belief to and from the `Belief` message, which is also the content of a saved file."""

from fogplan_core.belief import Belief, Subgoal
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_PLAN_LENGTH
from fogplan_core.wire.chart import decode_chart, write_chart
from fogplan_core.wire.codec import Scope, codec_of
from fogplan_core.wire.context import decode_context, write_context
from fogplan_core.wire.old_formats import upgraded
from fogplan_core.wire.palette import decode_world, encode_world, tile_numbers
from fogplan_core.wire.validation import at_most, count, under, within
from fogplan_core.world.actions import ALL_PRIMITIVES
from fogplan_core.world.model import World
from fogplan_core.world.tiles import UNSEEN
from fogplan_proto.v1 import belief_pb2 as pb

FORMAT = 3
SUBGOAL = codec_of(Subgoal, pb.Subgoal)
_BELIEF = codec_of(Belief, pb.Belief, by_hand={"chart"})
TRIED_EVENTS = _BELIEF.list_codec("tests")
_PRIMITIVES = bytes(range(ALL_PRIMITIVES))


def write_belief(out: pb.Belief, belief: Belief) -> None:
    """Fill in an empty message, in the current format."""
    out.format, out.world, out.plan.actions = FORMAT, encode_world(belief.world), belief.plan.actions
    write_context(out, belief)
    write_chart(out.chart, belief.chart)
    _BELIEF.write(out, belief)


def decode_belief(message: pb.Belief, world: World | None = None) -> Belief:
    """Decode any format, in `world` or else the message's own. Raises InvalidInput, naming the field."""
    try:
        if not message.format:
            raise InvalidInput("format", "missing; on an episode's first step, leave the whole belief out")
        if message.format > FORMAT:
            raise InvalidInput(
                "format", f"{message.format} is newer than this fogplan's, {FORMAT}; upgrade it"
            )
        current = message if message.format == FORMAT else upgraded(message)
        return _decode_belief(current, world or decode_world(message.world))
    except InvalidInput as error:
        raise under("belief", error) from None


def _decode_belief(message: pb.Belief, world: World) -> Belief:
    """Decodes the custom fields, and checks what no single field's bounds can say."""
    step, actions = count("step", message.step), message.plan.actions
    context = decode_context(message, world, step)
    scope = Scope(step, tile_numbers(len(context.palette)))
    chart = decode_chart("chart", message.chart, scope)
    # The outer ring is unseen, so this also keeps the agent inside it.
    if chart.at(message.x, message.y) == UNSEEN:
        raise InvalidInput(
            "x", f"the agent cannot stand on ({message.x}, {message.y}), where the chart has fog"
        )
    within("progress", message.progress, 0, (1 << len(context.goal.clauses)) - 1)
    at_most("plan.actions", actions, MAX_PLAN_LENGTH)
    if unknown := actions.translate(None, _PRIMITIVES):
        raise InvalidInput("plan.actions", f"{unknown[0]} is not an action")
    return _BELIEF.read(message, scope, dict(context._asdict(), chart=chart, actions=actions))
