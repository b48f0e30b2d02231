"""Changes to a whole map, after the agent has been lost or the map found wrong."""

import numpy as np

from fogplan_core.belief import NEVER, Belief, BeliefMap, Pose, Provenance
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.observation import View
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE
from fogplan_core.world.episode_flags import MOVED_BLIND
from fogplan_core.world.tables import JUMPS
from fogplan_core.world.tiles import NOTHING, UNSEEN

MAP_LIMIT = f"the map would pass its limit of {MAX_MAP_SIDE} cells a side"


def corrected(belief: Belief, verdict: Verdict, view: View) -> tuple[Belief, Pose, int]:
    """Apply a verdict. Returns the belief as it must have been before the action, and the move to make.

    The move is the new pose and the action that took effect. A lost agent gets a blank map, and its old one
    is shelved until the monitor finds where the two overlap.
    """
    pose, action = verdict.pose, verdict.action
    belief = belief._replace(ledger=verdict.ledger)
    if verdict.hand is not None:
        belief = belief._replace(hand=verdict.hand)
    if verdict.forget_since is not None:
        belief = belief._replace(
            chart=_without(belief.chart, belief.chart.seen_at >= verdict.forget_since, belief.pose)
        )
    if pose is None:
        pose = Pose(0, 0, belief.pose.heading if view.direction is None else view.direction)
        hand, action = BeliefSimulator(belief).predict(action).hand, DONE
        belief = belief._replace(
            chart=BeliefMap.blank(), shelved=belief.shelved or belief.chart, pose=pose, hand=hand
        )
    elif verdict.shift is not None and belief.shelved is not None:
        (dx, dy), (x, y, heading) = verdict.shift, belief.pose
        chart = overlay(belief.shelved, belief.chart, dx, dy)
        pose = Pose(pose.x + dx, pose.y + dy, pose.heading)
        belief = belief._replace(chart=chart, shelved=None, pose=Pose(x + dx, y + dy, heading))
    if verdict.ground is not None:
        belief = _with_unseen_tile(belief, pose, action, verdict.ground)
    return belief, pose, action


def _with_unseen_tile(belief: Belief, end: Pose, action: int, tile: int) -> Belief:
    """Add the unseen tile that the monitor inferred: where a jump landed, or behind the tile acted on."""
    (x, y, _), front = end, Pose(*belief.pose.front, belief.pose.heading)
    if end[:2] in (belief.pose[:2], front[:2]) and not BeliefSimulator(belief).predict(action).flags & JUMPS:
        x, y = front.front
    if not belief.ledger.rules:
        belief = belief._replace(episode_flags=belief.episode_flags | MOVED_BLIND)
    spot = BeliefMap.blank(x, y).with_tile(x, y, tile, belief.step)
    return belief._replace(chart=overlay(belief.chart, spot, 0, 0))


def with_map_reset(belief: Belief) -> Belief:
    """The belief with only the cells in view, for when a suspect map has no route to the goal."""
    return belief._replace(
        chart=_without(belief.chart, belief.chart.seen_at < belief.step, belief.pose),
        stale_before=0,
        changed_at=0,
        ledger=belief.ledger._replace(map_suspect=False),
    )


def _without(
    chart: BeliefMap, doubted: np.ndarray[tuple[int, ...], np.dtype[np.bool_]], pose: Pose
) -> BeliefMap:
    """The map with the `doubted` cells unseen. The agent's own cell keeps its tile."""
    tiles = np.where(doubted, np.uint8(UNSEEN), chart.tiles)
    seen_at = np.where(doubted, np.int32(NEVER), chart.seen_at)
    here = pose.x - chart.left, pose.y - chart.top
    tiles[here] = chart.tiles[here] or NOTHING
    return chart._replace(tiles=tiles, seen_at=seen_at)


def overlay(under: BeliefMap, over: BeliefMap, dx: int, dy: int) -> BeliefMap:
    """Merge two maps in the frame of `under`, which is that of `over` plus (dx, dy). `over` wins."""
    layers = ((under, under.left, under.top), (over, over.left + dx, over.top + dy))
    left, top = min(x for _, x, _ in layers), min(y for _, _, y in layers)
    width = max(x + chart.tiles.shape[0] for chart, x, _ in layers) - left
    height = max(y + chart.tiles.shape[1] for chart, _, y in layers) - top
    if max(width, height) > MAX_MAP_SIDE:
        raise InvalidInput("observation.image", MAP_LIMIT)
    tiles, seen_at = np.zeros((width, height), np.uint8), np.full((width, height), NEVER, np.int32)
    for chart, x, y in layers:
        i, j = np.nonzero(chart.tiles if chart is under else chart.seen_at != NEVER)
        tiles[i + x - left, j + y - top] = chart.tiles[i, j]
        seen_at[i + x - left, j + y - top] = chart.seen_at[i, j]

    moved = {record[:2]: record for record in under.moved}
    for x, y, origin_x, origin_y in over.moved:
        earlier = moved.pop((origin_x + dx, origin_y + dy), None)
        origin = earlier[2:] if earlier else (origin_x + dx, origin_y + dy)
        moved[x + dx, y + dy] = Provenance(x + dx, y + dy, *origin)
    handled = (*under.handled, *((x + dx, y + dy) for x, y in over.handled))
    return BeliefMap(tiles, seen_at, left, top, tuple(moved.values()), under.tried_keys, handled)
