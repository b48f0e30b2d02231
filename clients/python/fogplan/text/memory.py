"""Puts into words what a belief holds beyond the current view."""

from collections.abc import Iterator

import numpy as np

from fogplan.text.places import TERRAIN, Area, Place, area_of, features, name_of, openings, where
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.goal import Verb
from fogplan_core.goal.compiling import tiles_fitting
from fogplan_core.goal.wording import clause_in_words
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.tiles import NOTHING, Tile

_TERRAIN_RANGE = 10  # steps along either axis, beyond which terrain is left out
_TURNS = "the way you face now", "to your right", "behind you", "to your left"


def memory_lines(belief: Belief) -> tuple[list[str], list[str]]:
    """Two lists of sentences: what the goal and the plan depend on, and the rest of the map.

    The second has objects, then openings, then terrain, each with the nearest first.
    """
    compiled_world, chart = compiled_world_of(belief), belief.chart
    tiles, cells, hidden = compiled_world.legend.tiles, {}, set()
    for i, j in np.argwhere(chart.tiles).tolist():
        place, tile = _place_of(belief, i + chart.left, j + chart.top), tiles[chart.tiles.item(i, j)]
        if tile.kind not in (*TERRAIN, "empty") or max(map(abs, place)) <= _TERRAIN_RANGE:
            cells[place] = tile
            if chart.seen_at.item(i, j) != belief.step:
                hidden.add(place)
    named = {
        tiles[number]
        for index, clause in enumerate(belief.goal.clauses)
        for thing in (clause.subject, clause.partner)
        if thing and clause.verb != Verb.WIN and not belief.progress >> index & 1
        for number in tiles_fitting(compiled_world, thing)
    }
    target = area_of(_place_of(belief, belief.plan.subgoal.x, belief.plan.subgoal.y))
    needed, things, terrain = list(_state_lines(belief)), list[str](), list[str]()
    for tile, area in features(cells):
        if _overlaps(area, hidden):
            is_needed = tile in named or area == target
            lines = needed if is_needed else terrain if tile.kind in TERRAIN else things
            lines.append(f"You remember {name_of(tile)} {where(area)}.")
    gaps = [f"You remember an opening {where(area)}." for area in openings(cells) if _overlaps(area, hidden)]
    return needed, things + gaps + terrain


def _state_lines(belief: Belief) -> Iterator[str]:
    """The clauses met, the starting pose if the goal refers to it, the hand and the counters."""
    for index, clause in enumerate(belief.goal.clauses):
        if belief.progress >> index & 1:
            yield f"Already done: {clause_in_words(clause)}."
    things = [thing for clause in belief.goal.clauses for thing in (clause.subject, clause.partner) if thing]
    if belief.step and any(thing.side or thing.nearest for thing in things):
        turn = _TURNS[(belief.start_heading - belief.pose.heading) % 4]
        yield f"Your start is {where(area_of(_place_of(belief, 0, 0)))}, and you then faced {turn}."
    if belief.hand != NOTHING:
        held: Tile = compiled_world_of(belief).legend.tiles[belief.hand]
        yield f"You picked up {name_of(held)}."
    for name, value in belief.counters.items():
        yield f"You count {value} for {name}."


def _place_of(belief: Belief, x: int, y: int) -> Place:
    (dx, dy), heading = (x - belief.pose.x, y - belief.pose.y), belief.pose.heading
    return dx * AHEAD_X[heading] + dy * AHEAD_Y[heading], dy * AHEAD_X[heading] - dx * AHEAD_Y[heading]


def _overlaps(area: Area, places: set[Place]) -> bool:
    return any((ahead, right) in places for ahead in area[0] for right in area[1])
