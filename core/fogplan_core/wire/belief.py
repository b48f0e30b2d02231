"""Beliefs on the wire and on disk."""

from functools import lru_cache

from fogplan_core.belief import ALL_SIGNS, Belief, Boundary, Headway, Plan, Pose, Purpose, Subgoal
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.limits import (
    MAX_COORDINATE,
    MAX_MISSION_LENGTH,
    MAX_PLAN_LENGTH,
    MAX_RECORDS,
    MAX_STEP,
    MAX_VIEW_SIDE,
)
from fogplan_core.wire.chart import decode_chart, write_chart
from fogplan_core.wire.checks import (
    TILES,
    at_most,
    coordinate,
    held,
    member,
    record,
    remembered,
    under,
    within,
)
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.wire.ledger import NO_EVIDENCE, decode_ledger, encode_ledger
from fogplan_core.world.actions import ACTION_NAMES, DONE
from fogplan_core.world.tiles import BOX, LAVA, UNSEEN, WALKABLE, tile_name
from fogplan_proto.v1 import belief_pb2 as pb

FORMAT = 1

_ACTIONS = bytes(range(len(ACTION_NAMES)))
_GROUND = WALKABLE | 1 << LAVA
_BOXES_OR_NONE = frozenset(tile for tile in TILES if tile >> 3 in (UNSEEN, BOX))


class _Received(Belief):
    """Keeps the message that it came in, so that passing it on to the monitor costs only a copy."""

    message: pb.Belief | None = None

    def __reduce__(self) -> tuple[type[Belief], tuple[object, ...]]:
        return Belief, tuple(self)


def write_belief(out: pb.Belief, belief: Belief) -> None:
    if type(belief) is _Received and belief.message is not None:
        out.CopyFrom(belief.message)
        return
    out.MergeFromString(_lasting_part(belief.mission, belief.goal, belief.start_heading, belief.sight))
    (
        chart,
        (out.x, out.y, out.heading),
        out.hand,
        (out.hand_origin_x, out.hand_origin_y),
        out.step,
        _,
        _,
        _,
        _,
        out.progress,
        out.signs,
        out.changed_at,
        out.stale_before,
        out.destroyed,
        (actions, subgoal, end, failed_budget),
        ledger,
        shelved,
        (out.referent_x, out.referent_y),
        out.dones,
        out.boundary,
        headway,
    ) = belief  # type: ignore[assignment]
    _write_headway(out.headway, headway)
    write_chart(out.chart, chart)
    plan = out.plan
    plan.MergeFromString(_aim(subgoal, end))
    plan.actions, plan.failed_budget = actions, failed_budget
    if ledger != NO_EVIDENCE:
        out.ledger.CopyFrom(encode_ledger(ledger))
    if shelved is not None:
        write_chart(out.shelved, shelved)


def _write_headway(out: pb.Headway, headway: Headway) -> None:
    out.cells, out.clauses, out.replans, stands, suspect, out.stalled = headway
    out.stands.extend(stands)
    if suspect:
        out.suspect.x, out.suspect.y, out.suspect.action = suspect  # type: ignore[assignment]


def _decode_headway(message: pb.Headway) -> Headway:
    at_most("headway.stands", message.stands, MAX_RECORDS)
    suspect = None
    if message.HasField("suspect"):
        x, y, action = message.suspect.x, message.suspect.y, message.suspect.action
        field = "headway.suspect"
        suspect = coordinate(field, x), coordinate(field, y), within(field, action, 0, DONE)
    replans = within("headway.replans", message.replans, 0, MAX_STEP)
    return Headway(message.cells, message.clauses, replans, tuple(message.stands), suspect, message.stalled)


@lru_cache(maxsize=4096)
def _lasting_part(mission: str, goal: Goal, start_heading: int, sight: int) -> bytes:
    return pb.Belief(
        format=FORMAT, mission=mission, goal=encode_goal(goal), start_heading=start_heading, sight=sight
    ).SerializeToString()


@lru_cache(maxsize=4096)
def _aim(subgoal: Subgoal, end: Pose) -> bytes:
    plan = pb.Plan(end_x=end.x, end_y=end.y, end_heading=end.heading)
    write_subgoal(plan.subgoal, subgoal)
    return plan.SerializeToString()


def write_subgoal(out: pb.Subgoal, subgoal: Subgoal) -> None:
    out.purpose, out.tile, out.x, out.y = subgoal  # type: ignore[assignment]


def decode_belief(message: pb.Belief) -> Belief:
    """Raises InvalidInput unless every invariant that a kernel relies on holds."""
    try:
        return _decode_belief(message)
    except InvalidInput as error:
        raise under("belief", error) from None


def _decode_belief(message: pb.Belief) -> Belief:
    if message.format != FORMAT:
        if message.format == 0:
            raise InvalidInput("format", "missing; on an episode's first step, leave the whole belief out")
        raise InvalidInput("format", f"{message.format} is newer than this fogplan's, {FORMAT}; upgrade it")
    step, sight, mission, progress = message.step, message.sight, message.mission, message.progress
    x, y, heading, start_heading = message.x, message.y, message.heading, message.start_heading
    signs, changed_at, stale_before = message.signs, message.changed_at, message.stale_before
    origin_x, origin_y, destroyed = message.hand_origin_x, message.hand_origin_y, message.destroyed

    # One test for the usual case; the checks that name the field at fault run only if it fails.
    if not (
        changed_at <= step <= MAX_STEP
        and stale_before <= step + 1
        and heading | start_heading <= 3
        and 3 <= sight <= MAX_VIEW_SIDE
        and signs <= ALL_SIGNS
        and abs(origin_x) + abs(origin_y) <= MAX_COORDINATE
        and len(mission) <= MAX_MISSION_LENGTH
    ):
        within("step", step, 0, MAX_STEP)
        within("changed_at", changed_at, 0, step)
        within("stale_before", stale_before, 0, step + 1)
        within("heading", heading, 0, 3)
        within("start_heading", start_heading, 0, 3)
        within("sight", sight, 3, MAX_VIEW_SIDE)
        within("signs", signs, 0, ALL_SIGNS)
        coordinate("hand_origin_x", origin_x)
        coordinate("hand_origin_y", origin_y)
        at_most("mission", mission, MAX_MISSION_LENGTH)
    if not sight & 1:
        raise InvalidInput("sight", f"{sight} is not odd")
    if destroyed not in _BOXES_OR_NONE:
        raise InvalidInput("destroyed", f"tile {destroyed} is not a box")

    chart = decode_chart("chart", message.chart, step)
    # The ring is unseen, so this also keeps the agent inside it.
    if not _GROUND >> ((ground := chart.at(x, y)) >> 3) & 1:
        raise InvalidInput(
            "x", f"the agent cannot stand on ({x}, {y}), where the chart has {tile_name(ground)}"
        )
    goal = decode_goal(message.goal)
    if progress:
        within("progress", progress, 0, (1 << sum(map(len, goal.stages))) - 1)
    fields = (
        chart,
        record(Pose, (x, y, heading)),
        held("hand", message.hand),
        (origin_x, origin_y),
        step,
        start_heading,
        sight,
        mission,
        goal,
        progress,
        signs,
        changed_at,
        stale_before,
        destroyed,
        _decode_plan(message.plan),
        decode_ledger(message.ledger) if message.HasField("ledger") else NO_EVIDENCE,
        decode_chart("shelved", message.shelved, step) if message.HasField("shelved") else None,
        (coordinate("referent_x", message.referent_x), coordinate("referent_y", message.referent_y)),
        within("dones", message.dones, 0, MAX_STEP),
        member("boundary", Boundary, message.boundary),
        _decode_headway(message.headway),
    )
    belief = record(_Received, fields)
    belief.message = message
    return belief


def _decode_plan(message: pb.Plan) -> Plan:
    actions, x, y, heading = message.actions, message.end_x, message.end_y, message.end_heading
    if heading > 3 or abs(x) + abs(y) > MAX_COORDINATE or len(actions) > MAX_PLAN_LENGTH:
        within("plan.end_heading", heading, 0, 3)
        coordinate("plan.end_x", x)
        coordinate("plan.end_y", y)
        at_most("plan.actions", actions, MAX_PLAN_LENGTH)
    if strangers := actions.translate(None, _ACTIONS):
        raise InvalidInput("plan.actions", f"{strangers[0]} is not an action")
    try:
        end = record(Pose, (x, y, heading))
        return record(Plan, (actions, decode_subgoal(message.subgoal), end, message.failed_budget))
    except InvalidInput as error:
        raise under("plan", error) from None


@remembered(pb.Subgoal)
def decode_subgoal(message: pb.Subgoal) -> Subgoal:
    if message.tile > 255 or message.tile not in TILES:
        raise InvalidInput("subgoal.tile", f"{message.tile} is not a tile")
    return Subgoal(
        member("subgoal.purpose", Purpose, message.purpose),
        message.tile,
        coordinate("subgoal.x", message.x),
        coordinate("subgoal.y", message.y),
    )
