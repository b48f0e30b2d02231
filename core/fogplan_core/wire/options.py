"""Converts options to and from the `Options` message. Each distinct message is decoded once."""

from functools import lru_cache

from fogplan_core.belief import Belief
from fogplan_core.belief.context import Context
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import DEFAULT_NODE_BUDGET, MAX_NODE_BUDGET, MAX_RULES, MAX_STEP
from fogplan_core.observation import Footing
from fogplan_core.options import Lessons, Options, with_tile_types
from fogplan_core.wire.belief import TRIED_EVENTS
from fogplan_core.wire.codec import Scope
from fogplan_core.wire.context import decode_context, write_context
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.wire.palette import decode_world, encode_world, tile_numbers
from fogplan_core.wire.rule_kinds import decode_rules
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import at_most, field_path, member, parse_item, within
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2
from fogplan_proto.v1 import planner_pb2 as pb

_NO_LESSONS = Lessons()
_SEND_NAMES = "; or send registered names as options.type_names and colour_names"


@lru_cache(maxsize=256)
def encode_options(options: Options) -> bytes:
    """The serialised message, which is empty for the defaults."""
    message = pb.Options(
        goal=None if options.goal is None else belief_pb2.Goal.FromString(encode_goal(options.goal)),
        node_budget=None if options.node_budget == DEFAULT_NODE_BUDGET else options.node_budget,
        done_actions=options.done_actions,
        explain=options.explain,
        world=encode_world(options.world),
        experiment=options.experiment,
        costs=options.costs,
    )
    if (lessons := options.lessons) != _NO_LESSONS:
        write_context(message.lessons, Context(ledger=lessons.ledger, palette=lessons.palette))
        TRIED_EVENTS.write(message.lessons, lessons.tests)
    return message.SerializeToString()


@SizedCache
def decode_options(data: bytes) -> Options:
    message = parse_item(pb.Options, data, "options")
    budget = message.node_budget if message.HasField("node_budget") else DEFAULT_NODE_BUDGET
    with field_path("options"):
        at_most("tile_types", message.tile_types, 255)
        footings = {
            within("tile_types.number", each.number, 11, 255): member(
                "tile_types.footing", Footing, each.footing
            )
            for each in message.tile_types
        }
        world = with_tile_types(_world(message), tuple(sorted(footings.items())))
        has_lessons = message.HasField("lessons")
        return Options(
            goal=decode_goal(message.goal) if message.HasField("goal") else None,
            node_budget=within("node_budget", budget, 1, MAX_NODE_BUDGET),
            lessons=_lessons(message.lessons, world) if has_lessons else Lessons(decode_rules(message.rules)),
            world=world,
            done_actions=message.done_actions,
            explain=message.explain,
            experiment=message.experiment,
            costs=message.costs,
        )


def _world(message: pb.Options) -> World:
    """The request's world, with the names that the caller's simulator has registered."""
    at_most("type_names", message.type_names, MAX_RULES)
    at_most("colour_names", message.colour_names, MAX_RULES)
    try:
        if not (message.type_names or message.colour_names):
            return decode_world(message.world)
        # Imported here, so that a preset never loads pydantic.
        from fogplan_core.world.reading import read_text

        tables = tuple(sorted(message.type_names.items())), tuple(sorted(message.colour_names.items()))
        return World.of(read_text(message.world, tables))
    except InvalidInput as error:
        if "is not a type" not in error.problem:
            raise
        raise InvalidInput(error.field, error.problem + _SEND_NAMES) from None


def _lessons(message: belief_pb2.Belief, world: World) -> Lessons:
    with field_path("lessons"):
        context = decode_context(message, world)
        tests = TRIED_EVENTS.read(message, Scope(MAX_STEP, tile_numbers(len(context.palette))))
    return Lessons.of(Belief(ledger=context.ledger, palette=context.palette, tests=tests))
