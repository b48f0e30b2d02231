"""Beliefs on the wire and on disk, in the expanded form."""

import struct
from collections.abc import Iterable

from fogplan_core.belief import NEVER, Belief, Boundary, Plan, Pose, Purpose, Subgoal, WatchdogState
from fogplan_core.belief.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.belief.packing import Context
from fogplan_core.belief.slot import OUT_OF_REACH
from fogplan_core.belief.value import TriedEvent
from fogplan_core.errors import InvalidInput
from fogplan_core.goal.task import COUNT_SHIFT, PASSAGE
from fogplan_core.limits import MAX_COUNT, MAX_COUNTER, MAX_PLAN_LENGTH, MAX_RECORDS, MAX_TESTS, MAX_VIEW_SIDE
from fogplan_core.wire.chart import decode_chart, write_chart
from fogplan_core.wire.checks import at_most, coordinate, count, member, under, within
from fogplan_core.wire.context import decode_context, write_context
from fogplan_core.wire.formats import FIRST_FORMAT, FORMAT, format_of
from fogplan_core.wire.palette import (
    as_stock,
    decode_world,
    encode_world,
    likenesses,
    seen_tile,
    tile,
    tile_numbers,
)
from fogplan_core.world.actions import DONE, PRIMITIVES
from fogplan_core.world.model import World
from fogplan_core.world.tables import MEET
from fogplan_core.world.tiles import UNSEEN
from fogplan_proto.v1 import belief_pb2 as pb

_PRIMITIVES = bytes(range(PRIMITIVES))
_TEST = struct.Struct("<4Bi")
# Format 1 has so many signs, and none of these purposes.
_FIRST_SIGNS = 9
_NEAREST = {Purpose.EXPERIMENT: Purpose.EXPLORE, Purpose.CLOSE: Purpose.OPEN, Purpose.USE: Purpose.OPEN}


def write_belief(out: pb.Belief, belief: Belief, roughly: bool = False) -> bytes:
    """Nothing is lost, whatever `format_of` makes of `roughly`. Returns the tiles' likenesses."""
    context = Context(
        belief.mission, belief.goal, belief.ledger, belief.shelved, belief.palette, belief.world
    )
    like = likenesses(context)
    write_context(out, context, like)
    write_chart(out.chart, belief.chart, like)
    _write_plan(out.plan, belief.plan, like)
    _write_headway(out.headway, belief.watchdog)
    out.format, out.world = format_of(belief, roughly), encode_world(belief.world)
    out.x, out.y, out.heading = belief.pose
    out.hand, out.own_hand = as_stock(belief.hand, like)
    out.destroyed, out.own_destroyed = as_stock(belief.destroyed, like)
    out.hand_origin_x, out.hand_origin_y = belief.hand_origin
    out.referent_x, out.referent_y = belief.referent
    out.more_signs, out.signs = divmod(belief.episode_flags, 1 << _FIRST_SIGNS)
    out.step, out.start_heading, out.sight = belief.step, belief.start_heading, belief.sight
    out.progress, out.underway, out.hand_handled = (
        belief.progress,
        belief.clause_progress,
        belief.hand_handled,
    )
    out.changed_at, out.stale_before, out.dones = belief.changed_at, belief.stale_before, belief.done_count
    out.tests, out.tested, out.tally = encode_tests(belief.tests), belief.tested, belief.counter
    out.boundary = belief.boundary  # type: ignore[assignment]
    return like


def _write_plan(out: pb.Plan, plan: Plan, like: bytes) -> None:
    out.actions, subgoal, (out.end_x, out.end_y, out.end_heading), out.failed_budget, out.risked = plan
    write_subgoal(out.subgoal, subgoal, like)


def write_subgoal(out: pb.Subgoal, subgoal: Subgoal, like: bytes) -> None:
    purpose, number, out.x, out.y = subgoal
    out.tile, out.own_tile = as_stock(number, like)
    out.purpose, out.own_purpose = (_NEAREST[purpose], purpose) if purpose in _NEAREST else (purpose, 0)  # type: ignore[assignment]


def _write_headway(out: pb.Headway, watchdog: WatchdogState) -> None:
    out.cells, out.clauses, out.replans, pose_history, suspect, out.stalled = watchdog
    if pose_history:
        out.stands.extend(pose_history)
    if suspect:
        out.suspect.x, out.suspect.y, out.suspect.action = suspect  # type: ignore[assignment]


def encode_tests(tests: Iterable[TriedEvent]) -> bytes:
    return b"".join([_TEST.pack(*test) for test in tests])


def decode_belief(message: pb.Belief, world: World | None = None) -> Belief:
    """In `world`, or else its own. Raises InvalidInput, naming the field at fault."""
    try:
        if message.format < FIRST_FORMAT:
            raise InvalidInput("format", "missing; on an episode's first step, leave the whole belief out")
        if message.format > FORMAT:
            raise InvalidInput(
                "format", f"{message.format} is newer than this fogplan's, {FORMAT}; upgrade it"
            )
        return _decode_belief(message, world or decode_world(message.world))
    except InvalidInput as error:
        raise under("belief", error) from None


def _decode_belief(message: pb.Belief, world: World) -> Belief:
    step, sight, x, y = count("step", message.step), message.sight, message.x, message.y
    if not within("sight", sight, 3, MAX_VIEW_SIDE) & 1:
        raise InvalidInput("sight", f"{sight} is not odd")
    mission, goal, ledger, shelved, palette, _ = decode_context(message, world, step)
    known = tile_numbers(len(palette))
    chart = decode_chart("chart", message.chart, step, known)
    # The ring is unseen, so this also keeps the agent inside it.
    if chart.at(x, y) == UNSEEN:
        raise InvalidInput("x", f"the agent cannot stand on ({x}, {y}), where the chart has fog")
    return Belief(
        chart=chart,
        pose=Pose(x, y, within("heading", message.heading, 0, 3)),
        hand=seen_tile("hand", message.own_hand or message.hand, known),
        hand_origin=(
            coordinate("hand_origin_x", message.hand_origin_x),
            coordinate("hand_origin_y", message.hand_origin_y),
        ),
        step=step,
        start_heading=within("start_heading", message.start_heading, 0, 3),
        sight=sight,
        mission=mission,
        goal=goal,
        progress=within("progress", message.progress, 0, (1 << len(goal.clauses)) - 1),
        episode_flags=within(
            "signs", message.signs | message.more_signs << _FIRST_SIGNS, 0, ALL_EPISODE_FLAGS
        ),
        changed_at=within("changed_at", message.changed_at, 0, step),
        stale_before=within("stale_before", message.stale_before, 0, step + 1),
        destroyed=tile("destroyed", message.own_destroyed or message.destroyed, known),
        plan=_decode_plan(message.plan, known),
        ledger=ledger,
        shelved=shelved,
        referent=(coordinate("referent_x", message.referent_x), coordinate("referent_y", message.referent_y)),
        done_count=count("dones", message.dones),
        boundary=member("boundary", Boundary, message.boundary),
        watchdog=_decode_headway(message.headway),
        clause_progress=within("underway", message.underway, 0, (MAX_COUNT + 1 << COUNT_SHIFT - PASSAGE) - 1),
        hand_handled=message.hand_handled,
        counter=within("tally", message.tally, 0, MAX_COUNTER),
        tests=decode_tests(message.tests, known, step),
        tested=count("tested", message.tested),
        palette=palette,
        world=world,
    )


def _decode_plan(message: pb.Plan, known: bytes) -> Plan:
    actions = message.actions
    try:
        at_most("actions", actions, MAX_PLAN_LENGTH)
        if strangers := actions.translate(None, _PRIMITIVES):
            raise InvalidInput("actions", f"{strangers[0]} is not an action")
        x, y = coordinate("end_x", message.end_x), coordinate("end_y", message.end_y)
        return Plan(
            actions,
            decode_subgoal(message.subgoal, known),
            Pose(x, y, within("end_heading", message.end_heading, 0, 3)),
            count("failed_budget", message.failed_budget),
            count("risked", message.risked),
        )
    except InvalidInput as error:
        raise under("plan", error) from None


def decode_subgoal(message: pb.Subgoal, known: bytes) -> Subgoal:
    return Subgoal(
        member("subgoal.purpose", Purpose, message.own_purpose or message.purpose),
        tile("subgoal.tile", message.own_tile or message.tile, known),
        coordinate("subgoal.x", message.x),
        coordinate("subgoal.y", message.y),
    )


def _decode_headway(message: pb.Headway) -> WatchdogState:
    at_most("headway.stands", message.stands, MAX_RECORDS)
    suspect = None
    if message.HasField("suspect"):
        x, y, action = message.suspect.x, message.suspect.y, message.suspect.action
        field = "headway.suspect"
        suspect = coordinate(field, x), coordinate(field, y), within(field, action, 0, DONE)
    cells, clauses, replans = message.cells, message.clauses, message.replans
    count("headway", max(cells, clauses, replans))
    return WatchdogState(cells, clauses, replans, tuple(message.stands[:]), suspect, message.stalled)


def decode_tests(data: bytes, known: bytes, step: int) -> tuple[TriedEvent, ...]:
    if len(data) % _TEST.size or len(data) > MAX_TESTS * _TEST.size:
        raise InvalidInput("tests", f"{len(data)} bytes are not up to {MAX_TESTS} rows of {_TEST.size}")
    tests = tuple(map(TriedEvent._make, _TEST.iter_unpack(data)))
    for index, (event, thing, other, sides, last) in enumerate(tests):
        is_event = event % OUT_OF_REACH <= MEET and event < 2 * OUT_OF_REACH
        if not (is_event and thing in known and other in known and sides < 16 and NEVER <= last <= step):
            raise InvalidInput(f"tests[{index}]", f"a part of {tests[index]} is out of range")
    return tests
