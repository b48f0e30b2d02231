"""Learns how the agent is moved: by its stride, by mirrored turns, and by the tiles that it enters."""

from fogplan_core.belief import Pose
from fogplan_core.belief.slot import LOST
from fogplan_core.world.actions import FORWARD, HEADING_NAMES
from fogplan_core.world.rows import MAX_STRIDE, Rule, Traits
from fogplan_core.world.tables import ENTER, JUMPS, MIRRORS, STEP, THING, TURN, WALKABLE
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.inquiry import CHANGED_EFFECT, Inquiry
from fogplan_monitor.learn.rows import with_row, without_rows
from fogplan_monitor.learn.teaching import condition, teach, text_of
from fogplan_monitor.learn.trials import with_slip
from fogplan_monitor.localise.fog import after_jump, arrival
from fogplan_monitor.localise.placing import Move, relocate

_TELLING_OVERLAP = 6


def learn_turn(inquiry: Inquiry, contrary: bool) -> None:
    """Noise seldom exchanges two turns in a row, or three where it has been seen to be strong."""
    ledger, (x, y, _) = inquiry.ledger, inquiry.belief.pose
    count = ledger.contrary_turns + 1 if contrary else 0
    settled = count >= (3 if ledger.slips > count else 2)
    inquiry.ledger = ledger._replace(contrary_turns=0 if settled else count)
    if settled:
        mirrors = not inquiry.expected.flags & MIRRORS
        rule = condition(inquiry.physics, TURN, inquiry.belief.chart.at(x, y), NOTHING, 0)
        teach(inquiry, rule._replace(holding="", mirrors=mirrors), usual=not mirrors)


def learn_stride(inquiry: Inquiry, stride: int, pose: Pose) -> None:
    rule = condition(inquiry.physics, STEP, NOTHING, inquiry.belief.hand, 0)
    first = not inquiry.ledger.slips
    inquiry.diverge(CHANGED_EFFECT, pose[:2], f"a step covered {stride} cell{'s' * (stride > 1)}")
    teach(inquiry, rule._replace(stride=min(stride, MAX_STRIDE) * (stride > 1)), usual=stride <= 1)
    if first:
        # Earlier steps may have been as long, and charted as short. Later changes of stride are noise.
        inquiry.ledger, inquiry.forget_since = inquiry.ledger._replace(blind_run=None, trials=()), 0
    inquiry.ledger = with_slip(inquiry.ledger)


def forget_stride(inquiry: Inquiry) -> None:
    ledger = without_rows(inquiry.ledger, lambda row: isinstance(row, Rule) and row.on == "step")
    examples = tuple(each for each in ledger.lore.examples if each.rule.on != "step")
    inquiry.ledger = ledger._replace(lore=ledger.lore._replace(examples=examples))


def explain_motion(inquiry: Inquiry) -> Move | None:
    """Where a step onto a tile of note has taken the agent, if that is not where its rules say."""
    tile, expected, physics = inquiry.front_before, inquiry.expected, inquiry.physics
    if inquiry.seen.outcome == LOST or inquiry.sent != FORWARD or not inquiry.trusts_pose:
        return None
    ahead, here = Pose(*inquiry.cell, inquiry.belief.pose.heading), inquiry.belief.pose
    if not physics.tables.curious[tile] >> ENTER & 1 and not (
        physics.tables.curious[tile] and not physics.traits[tile] & WALKABLE
    ):
        return None
    if inquiry.shows(expected) or inquiry.fits(here):
        return None
    if any(_may_be_at(inquiry, pose) for pose in (expected.pose, ahead)):
        return None
    entering = condition(physics, ENTER, tile, inquiry.belief.hand, 0)
    for rule in (entering._replace(slides=True), *(entering._replace(carries=way) for way in HEADING_NAMES)):  # type: ignore[arg-type]
        board = inquiry.board_under(with_row(inquiry.ledger, rule))
        if (outcome := board.predict(FORWARD)).pose != ahead and inquiry.shows(outcome):
            teach(inquiry, rule)
            return arrival(inquiry, outcome.pose)
    if any(inquiry.fits(pose) for pose in inquiry.board.long_steps()):
        return None
    if drifted := _drifted(inquiry, ahead):
        return drifted
    found = relocate(inquiry, ahead)
    ground = inquiry.belief.chart.at(*found.pose[:2]) if found else tile
    if found and not physics.traits[ground] & THING:
        teach(inquiry, entering._replace(offset=(found.pose.x - ahead.x, found.pose.y - ahead.y)))
    else:
        teach(inquiry, entering._replace(lands_on=text_of(physics, ground)))
    if found:
        return arrival(inquiry, found.pose)
    # A jump that has missed the landing tile on the map is no reason to map a further one.
    return None if expected.flags & JUMPS else after_jump(inquiry)


def _drifted(inquiry: Inquiry, entered: Pose) -> Move | None:
    """A shift by one cell that no belt explains comes by chance."""
    sideways = (entered.heading + 1) & 3, (entered.heading - 1) & 3
    poses = {way: Pose(*entered._replace(heading=way).front, entered.heading) for way in sideways}
    ways = [way for way, pose in poses.items() if inquiry.fits(pose)]
    if len(ways) != 1 or inquiry.board.fit(inquiry.view, poses[ways[0]]).overlap < _TELLING_OVERLAP:
        return None
    tile = text_of(inquiry.physics, inquiry.front_before)
    kind = tile if tile.endswith("floor") else inquiry.physics.legend.tiles[inquiry.front_before].kind
    row = Traits(kind, drifts=HEADING_NAMES[ways[0]])  # type: ignore[arg-type]
    if row not in inquiry.ledger.rules:
        inquiry.ledger = with_row(inquiry.ledger, row)
        inquiry.diverge(CHANGED_EFFECT, inquiry.cell, f"learned that {row}")
        inquiry.use(inquiry.board_under(inquiry.ledger))
    return arrival(inquiry, poses[ways[0]])


def _may_be_at(inquiry: Inquiry, pose: Pose) -> bool:
    """A step may change a thing or two. One that appears on bare ground speaks for another room."""
    at, expected = inquiry.belief.chart.at, (NOTHING, inquiry.front_before)  # which may have been pushed
    appeared = any(
        at(*cell) == NOTHING and tile not in expected for cell, tile in inquiry.visible(pose).items()
    )
    return inquiry.fits(pose, 0 if appeared and not inquiry.board.fit(inquiry.view, pose).landmarks else 2)
