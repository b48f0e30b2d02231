"""Tracks entities with a discrete Bayes filter for each: predict its cell, then condition on the view.

An entity in view is identified with the one that was likeliest to be on its cell.
"""

from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_core.belief.records import pose_of
from fogplan_core.engine.slot import mark_dirty
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ENTITY_POSITIONS
from fogplan_core.record import Double, Record
from fogplan_core.tuning import TUNING
from fogplan_core.world.entities import ANY_HEADING, Entity, is_predictable
from fogplan_core.world.grid import SEEN, TILE, manhattan, place_of, traits_of
from fogplan_core.world.tables import DEADLY, ENDS, FORBIDDEN, MOVES, PATROL, USEFUL, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entity_motion import (
    CERTAIN,
    EntityMotion,
    Positions,
    keep_row,
    load_positions,
    propagate,
    replace_tile,
)
from fogplan_planner.tracking.merge import CHANGED

_NO_ROW = -1


class EntityTracker(Record):
    motion: EntityMotion
    last: Positions
    predicted: Positions
    sighting: Entity


@kernel
def is_wanted(slot: Slot, tile: int) -> bool:
    """Whether the goal is about a tile or, under the objective "return", whether it may pay."""
    dynamics = slot.setting.world.dynamics
    if dynamics.maximises_return:
        return dynamics.is_prize[tile] + dynamics.is_ending[tile] != 0
    return slot.setting.task.fit[tile] != 0


@kernel
def is_only_a_hazard(slot: Slot, tile: int) -> bool:
    """Whether an entity is deadly, and no rule or goal gives the agent anything to do with it."""
    return slot.setting.world.traits[tile] & (DEADLY | USEFUL) == DEADLY and not is_wanted(slot, tile)


@kernel
def lookahead_of(slot: Slot, tile: int) -> int:
    """The steps for which a pruned search follows an entity that moves by chance."""
    if is_wanted(slot, tile):
        return TUNING.pursuit_lookahead
    return TUNING.obstacle_lookahead if is_harmless(slot.setting.world, tile) else TUNING.entity_lookahead


@kernel
def is_harmless(world: Tables, tile: int) -> bool:
    """Whether an entity can do no more than stand in the way."""
    return not (world.traits[tile] & (DEADLY | ENDS | FORBIDDEN | USEFUL) or world.dynamics.reward[tile])


@kernel
def predict_entities(slot: Slot, tracker: EntityTracker, transition: Transition) -> None:
    """Take the entities off the map, for the view to be merged, and predict where they have moved."""
    world, grid, last = slot.setting.world, slot.now.grid, tracker.last
    load_positions(world, slot.now, last)
    for index in range(transition.edit_count):
        if traits_of(world, transition.edits[index].was) & MOVES:
            _remove_entity_at(last, transition.edits[index].at)
    if world.has_movers and (transition.edit_count or not last.count):
        _add_unlisted_entities(slot, last)
    for index in range(last.count):
        state = last.rows[index].state
        if last.rows[index].is_on_map:
            replace_tile(grid, state.at, state.tile, NOTHING)
            mark_dirty(slot, state.at, state.at + 1)
    propagate(world, grid, tracker.motion, last, tracker.predicted, pose_of(slot.now) >> 2)


@kernel
def _remove_entity_at(positions: Positions, at: int) -> None:
    """Remove all rows of the entity that the map showed on a cell."""
    index, kept = _row_on_map(positions, at), 0
    if index != _NO_ROW:
        entity = positions.rows[index].entity
        for each in range(positions.count):
            if positions.rows[each].entity != entity:
                kept = keep_row(positions, each, kept)
        positions.count = kept


@kernel
def _add_unlisted_entities(slot: Slot, positions: Positions) -> None:
    """Give a row to each entity on the map that a rule has made, or that has just been found to move."""
    grid = slot.now.grid
    for at in range(grid.width * grid.height):
        is_entity = traits_of(slot.setting.world, grid.cells[at]) & MOVES != 0
        if is_entity and positions.count < 2 * MAX_ENTITY_POSITIONS and _row_on_map(positions, at) == _NO_ROW:
            row, positions.count = positions.rows[positions.count], positions.count + 1
            row.state.at, row.state.tile, row.state.headings = at, grid.cells[at] & TILE, ANY_HEADING
            row.entity, row.probability, row.is_on_map = -at, 1, True  # no stored entity's number is negative


@kernel
def _row_on_map(positions: Positions, at: int) -> int:
    for index in range(positions.count):
        if positions.rows[index].is_on_map and positions.rows[index].state.at == at:
            return index
    return _NO_ROW


@kernel
def update_entities(slot: Slot, tracker: EntityTracker) -> None:
    """Write the belief's entities anew, once the view is merged. Sets CHANGED if the plan may not hold."""
    world, grid, predicted = slot.setting.world, slot.now.grid, tracker.predicted
    slot.now.state.entities_count = 0
    for at in range(slot.first_differing, min(slot.last_differing, grid.width * grid.height)):
        if traits_of(world, grid.cells[at]) & MOVES and _is_in_view(slot, at):
            tracker.sighting.at, tracker.sighting.tile = at, grid.cells[at] & TILE
            was_certain = _identify(predicted, tracker.sighting) > CERTAIN
            _store(slot, tracker.sighting, slot.now.state.entities_count, 1.0, True)
            _note_surprise(slot, tracker.sighting, was_certain)
    first = 0
    for end in range(1, predicted.count + 1):
        if end == predicted.count or predicted.rows[end].entity != predicted.rows[first].entity:
            if not predicted.rows[first].is_identified:
                _update_hidden(slot, predicted, first, end)
            first = end


@kernel
def _identify(predicted: Positions, sighting: Entity) -> float:
    """Match an entity in view with a prediction, and give it its headings. Returns that one's probability."""
    best, probability, headings = 0, 0.0, 0
    for index in range(predicted.count):
        row = predicted.rows[index]
        if row.state.at == sighting.at and row.state.tile == sighting.tile:
            headings |= row.state.headings
            if not row.is_identified and row.probability > probability:
                best, probability = index, row.probability
    sighting.headings = headings if probability else ANY_HEADING
    if probability > CERTAIN:
        sighting.headings = predicted.rows[best].state.headings
    for index in range(predicted.count if probability else 0):
        predicted.rows[index].is_identified |= predicted.rows[index].entity == predicted.rows[best].entity
    return probability


@kernel
def _update_hidden(slot: Slot, predicted: Positions, first: int, end: int) -> None:
    """Condition one entity's rows on its being out of view.

    The map shows it if its cell is certain or, on its likeliest cell, if it is a target.
    """
    likeliest, hidden, ruled_out, was_certain = first, 0.0, 0.0, predicted.rows[first].probability > CERTAIN
    for index in range(first, end):
        row = predicted.rows[index]
        if not _may_hide(slot, row.state):
            ruled_out, row.probability = ruled_out + row.probability, 0
        hidden += row.probability
        likeliest = index if row.probability > predicted.rows[likeliest].probability else likeliest
    state, entity = predicted.rows[likeliest].state, slot.now.state.entities_count
    _note_surprise(slot, state, was_certain and hidden > 0)
    # Bayes' rule divides by all that was not ruled out, which includes the unlikely cells that have been
    # dropped. A target's rows are scaled to add up to 1 instead, so that it is never forgotten.
    total = hidden if is_wanted(slot, state.tile) else max(1 - ruled_out, hidden)
    for index in range(first, end if hidden else first):
        row = predicted.rows[index]
        probability = row.probability / total
        is_shown = index == likeliest and (probability > CERTAIN or is_wanted(slot, state.tile))
        if is_shown or probability >= TUNING.least_probability:
            _store(slot, row.state, entity, probability, is_shown)


@kernel
def _note_surprise(slot: Slot, entity: Entity, was_certain: bool) -> None:
    """Ask for a new plan, unless the old one has foreseen the entity's move or does not depend on it.

    The forecast of hazards has a check of its own.
    """
    world = slot.setting.world
    distance = manhattan(slot.now.grid.height, entity.at, pose_of(slot.now) >> 2)
    is_followed = distance <= 2 * lookahead_of(slot, entity.tile) or is_wanted(slot, entity.tile)
    is_foreseen = was_certain and is_predictable(world, entity)
    matters = is_followed or world.dynamics.movement[entity.tile] == PATROL
    if matters and not is_foreseen and not is_only_a_hazard(slot, entity.tile):
        slot.step_state.merge_flags |= CHANGED


@kernel
def _may_hide(slot: Slot, entity: Entity) -> bool:
    """Whether an entity can be on its cell without showing in the view."""
    if entity.at == pose_of(slot.now) >> 2:
        return not slot.setting.world.traits[entity.tile] & DEADLY
    return slot.now.grid.cells[entity.at] & TILE == NOTHING and not _is_in_view(slot, entity.at)


@kernel
def _is_in_view(slot: Slot, at: int) -> bool:
    return slot.now.grid.cells[at] >> SEEN == slot.now.state.step + 1 and at != pose_of(slot.now) >> 2


@kernel
def _store(slot: Slot, state: Entity, entity: int, probability: Double, is_on_map: bool) -> None:
    """Add a row to the belief, unless its list is full. The entities seen last come first."""
    memory = slot.now
    if memory.state.entities_count == MAX_ENTITY_POSITIONS:
        return
    row = memory.entities[memory.state.entities_count]
    row.x, row.y = place_of(memory.grid, state.at)
    row.tile, row.headings, row.entity, row.is_on_map = state.tile, state.headings, entity, is_on_map
    row.probability = min(max(int(probability * PROBABILITY_SCALE + 0.5), 1), PROBABILITY_SCALE)
    memory.state.entities_count += 1
    if is_on_map:
        replace_tile(memory.grid, state.at, NOTHING, state.tile)
        mark_dirty(slot, state.at, state.at + 1)
