"""Converts the monitor's queries, in the expanded form, and its verdicts to and from their messages."""

from typing import NamedTuple

from fogplan_core.belief import Belief, BeliefMap, Pose
from fogplan_core.belief.view import ViewHeader
from fogplan_core.engine.batch import Batch
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import MAYBE_ENDED
from fogplan_core.limits import MAX_ACTIONS, MAX_MAP_SIDE, MAX_STEP
from fogplan_core.ports import Verdict
from fogplan_core.wire.arrays import WIDEST_VIEW
from fogplan_core.wire.belief import write_belief
from fogplan_core.wire.codec import Scope
from fogplan_core.wire.ledger import decode_divergences, decode_ledger, encode_divergences, write_ledger
from fogplan_core.wire.packed import PackedSlot
from fogplan_core.wire.palette import check_tiles, seen_tile, tile_numbers
from fogplan_core.wire.ranking import decode_slot
from fogplan_core.wire.validation import count, within
from fogplan_core.world.actions import DONE, NO_ACTION, PRIMITIVES
from fogplan_core.world.tables import ANY
from fogplan_proto.v1 import monitor_pb2 as pb


class CheckQuery(NamedTuple):
    """A decoded query, in the form that the packed calls use."""

    slot: PackedSlot
    header: bytes  # a `ViewHeader`
    tiles: bytes  # of the view
    belief: Belief


def write_check_query(out: pb.CheckQuery, batch: Batch, index: int) -> None:
    view, seen, options = batch.view(index), batch.slots[index].seen, batch.compiled_contexts[index].options
    write_belief(out.belief, batch.belief(index))
    out.view.tiles, out.view.column, out.view.row = view.tiles.tobytes(), view.column, view.row
    out.view.width, out.view.height = view.tiles.shape
    out.unadvised, out.experiment, out.done_actions = (
        bool(seen.unadvised),
        options.experiment,
        options.done_actions,
    )
    out.outcome = seen.outcome  # type: ignore[assignment]
    if seen.sent != NO_ACTION:
        out.action = seen.sent  # type: ignore[assignment]
    if seen.number != NO_ACTION:
        out.number = seen.number
    if view.direction is not None:
        out.view.direction = view.direction
    if view.hand is not None:
        out.view.hand = view.hand


def decode_check_query(message: pb.CheckQuery) -> CheckQuery:
    """Raises InvalidInput. `read_views` later checks where the agent stands in its view."""
    (belief, slot), view = decode_slot(message), message.view
    width, height = (within("view.width", side, 3, WIDEST_VIEW) for side in (view.width, view.height))
    known = tile_numbers(len(belief.palette))
    check_tiles("view.tiles", view.tiles, width, height, known)
    sent = within("action", message.action, 0, DONE) if message.HasField("action") else NO_ACTION
    seen = ViewHeader(
        width=width,
        height=height,
        column=within("view.column", view.column, 1, width - 2),
        row=within("view.row", view.row, 1, height - 1),
        direction=within("view.direction", view.direction, 0, 3) if view.HasField("direction") else ANY,
        hand=seen_tile("view.hand", view.hand, known) if view.HasField("hand") else ANY,
        sent=sent,
        number=within("number", message.number, 0, MAX_ACTIONS - 1) if message.HasField("number") else sent,
        outcome=within("outcome", message.outcome, 0, MAYBE_ENDED),
        unadvised=message.unadvised,
    )
    return CheckQuery(slot, bytes(seen), view.tiles, belief)


def write_verdict(out: pb.Verdict, verdict: Verdict, belief: Belief) -> None:
    out.action = verdict.action  # type: ignore[assignment]
    if verdict.pose is None:
        out.lost = True
    else:
        out.x, out.y, out.heading = verdict.pose
    if verdict.ledger != belief.ledger:
        write_ledger(out.ledger, verdict.ledger)
    if verdict.divergences:
        out.divergences.extend(encode_divergences(verdict.divergences))
    if verdict.shift is not None:
        out.shift.x, out.shift.y = verdict.shift
    for field in ("forget_since", "hand", "ground"):
        if (value := getattr(verdict, field)) is not None:
            setattr(out, field, value)


def decode_verdict(message: pb.Verdict, belief: Belief) -> Verdict:
    """Raises InvalidInput, also for a pose or a shift so far away that the map could not grow to it."""
    has, x, y, known = message.HasField, message.x, message.y, tile_numbers(len(belief.palette))
    pose = shift = None
    if not message.lost:
        _check_near("x", belief.chart, x, y)
        pose = Pose(x, y, within("heading", message.heading, 0, 3))
    if has("shift"):
        if pose is None or belief.shelved is None:
            raise InvalidInput("shift", "only a lost agent that now has a pose can be found")
        shift = message.shift.x, message.shift.y
        _check_near("shift", belief.shelved, x + shift[0], y + shift[1])
    return Verdict(
        pose=pose,
        action=within("action", message.action, 0, PRIMITIVES - 1),
        ledger=decode_ledger(message.ledger, belief.world, Scope(MAX_STEP, known))
        if has("ledger")
        else belief.ledger,
        divergences=decode_divergences(message.divergences),
        shift=shift,
        forget_since=count("forget_since", message.forget_since) if has("forget_since") else None,
        hand=seen_tile("hand", message.hand, known) if has("hand") else None,
        ground=seen_tile("ground", message.ground, known) if has("ground") else None,
    )


def _check_near(field: str, chart: BeliefMap, x: int, y: int) -> None:
    if abs(x - chart.left) > 3 * MAX_MAP_SIDE or abs(y - chart.top) > 3 * MAX_MAP_SIDE:
        raise InvalidInput(field, f"({x}, {y}) is far outside the chart")
