"""The transition function. The search, the monitor, the merge, the guard and the drawing all call it."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Record, Shorts, Word
from fogplan_core.world.actions import COMPASS, DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT
from fogplan_core.world.grid import (
    AVOID,
    CARRIED,
    EXCLUDED,
    NO_ENTRY,
    NOWHERE,
    TILE,
    Grid,
    ahead,
    front_of,
    index_of,
    place_of,
    traits_of,
)
from fogplan_core.world.rows import MAX_COUNTER
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    BUMP,
    COLLECTS,
    DEADLY,
    DROP_ON,
    DROPS,
    ENDS,
    ENTER,
    FORBIDDEN,
    JUMPS,
    LEARNED,
    LIFT,
    LIFTS,
    LINKED,
    LOSES,
    MEET,
    MIRRORS,
    NEAR,
    PLACED,
    PUSHES,
    SLIDES,
    SOMETHING,
    STEP,
    TOGGLE_IT,
    TURN,
    WALKABLE,
    WINS,
    GroundRule,
    Tables,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN

# Flags of an effect, above those of its rules.
BLOCKED = 1 << 20  # a step met something solid at once
INTO_FOG = 1 << 21  # the outcome depends on an unseen cell, so only its first part is predicted
ENDED = 1 << 22  # on a tile that ends the episode
TRESPASSES = 1 << 23

MAX_EDITS, _MOST_RULES, _LONGEST_MOVE = 1024, 16, 512
NO_RULE = -1


class Edit(Record):
    at: int
    was: Word
    now: Word


class Effect(Record):
    """An action, what it began with, and what came of it."""

    action: int  # a compass move counts as FORWARD
    start: int  # the state before, after a compass move's turn
    state: int
    counter: int
    cost: int
    flags: int
    beyond_x: int  # with INTO_FOG: from the cell of `state` to where a jump lands, if a rule says so
    beyond_y: int
    counter_changed: bool  # the tally has changed
    bumped: bool  # a rule for that has fired
    rule_count: int
    edit_count: int
    held: Word
    hand: Word
    faced: Word  # the front cell before
    entered: Word  # the cell under the agent, before its own rule changed it
    taken: Word  # what was lifted or collected, or NOTHING
    crossed: Word  # the bits of every cell entered
    rules: Annotated[Shorts, _MOST_RULES]
    edits: Annotated[Array[Edit], MAX_EDITS]


@kernel
def init_effect(grid: Grid, effect: Effect, state: int, hand: Word, counter: int) -> None:
    """Begin an effect in which nothing has happened yet."""
    effect.start = effect.state = state
    effect.held = effect.hand = hand
    effect.action, effect.counter, effect.cost, effect.flags = LEFT, counter, 1, 0
    effect.beyond_x = effect.beyond_y = effect.rule_count = effect.edit_count = 0
    effect.faced, effect.entered = grid.cells[front_of(state, grid.height)], grid.cells[state >> 2]
    effect.taken, effect.crossed, effect.counter_changed, effect.bumped = NOTHING, 0, False, False


@kernel
def apply(world: Tables, grid: Grid, effect: Effect, action: int) -> None:
    """Apply an action to an initialised effect. It edits the grid, which `undo` restores."""
    if action >= COMPASS:
        init_effect(grid, effect, effect.state & ~3 | action - COMPASS, effect.hand, effect.counter)
        action = FORWARD
    state, effect.action = effect.state, action
    if action == FORWARD:
        _step(world, grid, effect)
    elif action <= RIGHT:
        _trigger(world, grid, effect, TURN, state >> 2, state & 3)
        right = (action == RIGHT) != (effect.flags & MIRRORS != 0)
        effect.state = state & ~3 | (state + (1 if right else -1)) & 3
    elif action != DONE:
        at = front_of(state, grid.height)
        event = LIFT if action == PICKUP else DROP_ON if action == DROP else TOGGLE_IT
        _trigger(world, grid, effect, event, at, state & 3)
        for side in range(4 if effect.flags & DROPS and world.events >> MEET & 1 else 0):
            _trigger(world, grid, effect, MEET, at, side)
        # A rule about one side of the agent also answers what is put down on that side.
        near = _matching(world, grid, effect, NEAR, at, state & 3) if effect.flags & DROPS else NO_RULE
        if near != NO_RULE and world.rules[near].side != ANY:
            _trigger(world, grid, effect, NEAR, at, state & 3)


@kernel
def undo(grid: Grid, effect: Effect) -> None:
    for index in range(effect.edit_count - 1, -1, -1):
        grid.cells[effect.edits[index].at] = effect.edits[index].was


@kernel
def edit(grid: Grid, effect: Effect, at: int, cell: Word) -> None:
    if cell != grid.cells[at] and effect.edit_count < MAX_EDITS:
        entry = effect.edits[effect.edit_count]
        entry.at, entry.was, entry.now = at, grid.cells[at], cell
        effect.edit_count += 1
        grid.cells[at] = cell


@kernel
def _step(world: Tables, grid: Grid, effect: Effect) -> None:
    heading, origin = effect.state & 3, effect.state >> 2
    rule = _trigger(world, grid, effect, STEP, origin, heading)
    steps = 1 if rule == NO_RULE else max(world.rules[rule].stride, 1)
    for travelled in range(_LONGEST_MOVE):
        at = (effect.state >> 2) + ahead(heading, grid.height)
        if not _admits(world, grid, effect, at, heading) and (
            travelled or not _gives_way(world, grid, effect, at)
        ):
            # A learned stride is planned as stopping at fog, so that the agent goes on testing it.
            is_tested = travelled > 0 and effect.flags & (LEARNED | SLIDES) == LEARNED
            effect.flags |= INTO_FOG if grid.cells[at] & TILE == UNSEEN and not is_tested else 0
            break
        rule = _enter(world, grid, effect, at, heading)
        steps -= 1
        if rule != NO_RULE and world.rules[rule].flags & SLIDES:
            carries = world.rules[rule].carries
            steps, heading = max(steps, 1), heading if carries == ANY else carries
        if not steps or effect.flags & (ENDED | LOSES | WINS | JUMPS | PUSHES):
            break
    if world.events >> NEAR & 1 and effect.flags & (INTO_FOG | BLOCKED) != INTO_FOG:
        for side in range(4):
            _trigger(world, grid, effect, NEAR, (effect.state >> 2) + ahead(side, grid.height), side)


@kernel
def _admits(world: Tables, grid: Grid, effect: Effect, at: int, heading: int) -> bool:
    cell = grid.cells[at]
    if traits_of(world, cell) & WALKABLE:
        return not cell & NO_ENTRY
    return not cell & NO_ENTRY and _matching(world, grid, effect, ENTER, at, heading) != NO_RULE


@kernel
def _gives_way(world: Tables, grid: Grid, effect: Effect, at: int) -> bool:
    """Bump into a solid tile. The agent follows one that it has pushed on."""
    effect.bumped = _trigger(world, grid, effect, BUMP, at, effect.state & 3) != NO_RULE
    if effect.flags & PUSHES and traits_of(world, grid.cells[at]) & WALKABLE:
        return True
    effect.flags |= BLOCKED
    return False


@kernel
def _enter(world: Tables, grid: Grid, effect: Effect, at: int, heading: int) -> int:
    _arrive(world, grid, effect, at)
    traits = traits_of(world, effect.entered)
    rule = _trigger(world, grid, effect, ENTER, at, heading)
    if traits & DEADLY and (rule == NO_RULE or not world.rules[rule].flags & ADMITS):
        effect.flags |= LOSES
    return rule


@kernel
def _arrive(world: Tables, grid: Grid, effect: Effect, at: int) -> None:
    cell = grid.cells[at]
    traits = traits_of(world, cell)
    effect.state, effect.entered = at * 4 + (effect.state & 3), cell
    effect.crossed |= cell & AVOID
    effect.cost += world.cost[cell & TILE]
    effect.flags |= (ENDED if traits & ENDS else 0) | (TRESPASSES if traits & FORBIDDEN else 0)


@kernel
def _matching(world: Tables, grid: Grid, effect: Effect, event: int, at: int, side: int) -> int:
    """The first rule for the event on a cell whose condition holds."""
    tile, hand = grid.cells[at] & TILE, effect.hand & TILE
    if not world.traits[tile] >> event & 1:
        return NO_RULE
    for index in range(world.first_rule[tile], world.first_rule[tile + 1]):
        rule = world.rules[index]
        if rule.event != event or effect.counter < rule.count or (rule.side != ANY and rule.side != side):
            continue
        if rule.holding != ANY and rule.holding != hand and (rule.holding != SOMETHING or hand == NOTHING):
            continue
        if rule.flags & PLACED and index_of(grid, rule.x, rule.y) != at:
            continue
        beyond = ANY if rule.beside == ANY else grid.cells[at + ahead(side, grid.height)] & TILE
        if beyond == rule.beside:
            return index
        if beyond == UNSEEN and event != MEET:
            effect.flags |= INTO_FOG
            break
    return NO_RULE


@kernel
def _trigger(world: Tables, grid: Grid, effect: Effect, event: int, at: int, side: int) -> int:
    index = _matching(world, grid, effect, event, at, side)
    if index != NO_RULE:
        if effect.rule_count < _MOST_RULES:
            effect.rules[effect.rule_count] = index
            effect.rule_count += 1
        _fire(world, grid, effect, world.rules[index], at, at + ahead(side, grid.height))
    return index


@kernel
def _fire(world: Tables, grid: Grid, effect: Effect, rule: GroundRule, at: int, beyond: int) -> None:
    cell = grid.cells[at]
    thing, ground = cell & CARRIED, cell & ~CARRIED
    effect.flags |= rule.flags
    if rule.adds:
        effect.counter, effect.counter_changed = min(max(effect.counter + rule.adds, 0), MAX_COUNTER), True
    if rule.flags & (LIFTS | COLLECTS):
        effect.taken = thing
    if rule.flags & LIFTS:
        cell, effect.hand = ground | NOTHING, thing
    elif rule.flags & DROPS:
        cell, effect.hand = ground | effect.hand, NOTHING
    elif rule.flags & PUSHES:
        edit(grid, effect, beyond, grid.cells[beyond] & ~CARRIED | thing)
        cell = ground | NOTHING
    edit(grid, effect, at, _converted(world, cell, rule.becomes))
    effect.hand = _converted(world, effect.hand, rule.hand)
    if rule.beside_becomes != ANY:
        edit(grid, effect, beyond, _converted(world, grid.cells[beyond], rule.beside_becomes))
    if rule.flags & JUMPS:
        _jump(world, grid, effect, rule, at)
    elif rule.first_change < rule.last_change:
        _change_others(world, grid, effect, rule)


@kernel
def _converted(world: Tables, cell: Word, tile: int) -> int:
    """Another state of the same thing keeps its marks, and another thing keeps only its place."""
    if tile == ANY:
        return cell
    if world.family[tile] == world.family[cell & TILE]:
        return cell & ~TILE | tile
    return cell & (~CARRIED if tile == NOTHING else ~CARRIED | 0xFFFF << EXCLUDED) | tile


@kernel
def changed_tile(world: Tables, rule: GroundRule, tile: int) -> int:
    """What a rule's list of changes makes of a tile, or ANY."""
    for index in range(rule.first_change, rule.last_change):
        if world.changes[index].tile == tile:
            return world.changes[index].becomes
    return ANY


@kernel
def _change_others(world: Tables, grid: Grid, effect: Effect, rule: GroundRule) -> None:
    first, last = 0, grid.width * grid.height
    if rule.flags & LINKED:
        first = max(index_of(grid, rule.to_x, rule.to_y), 0)
        last = first + 1
    for at in range(first, last):
        cell = grid.cells[at]
        if at != effect.state >> 2:
            edit(grid, effect, at, _converted(world, cell, changed_tile(world, rule, cell & TILE)))


@kernel
def _jump(world: Tables, grid: Grid, effect: Effect, rule: GroundRule, source: int) -> None:
    landing = NOWHERE
    if rule.first_change == rule.last_change:
        x, y = place_of(grid, effect.state >> 2)
        landing = index_of(grid, x + rule.to_x, y + rule.to_y)
    for at in range(grid.width * grid.height if rule.first_change < rule.last_change else 0):
        if at != source and changed_tile(world, rule, grid.cells[at] & TILE) != ANY:
            landing = at
            break
    if landing == NOWHERE or grid.cells[landing] & TILE == UNSEEN:
        effect.flags |= INTO_FOG
        effect.beyond_x, effect.beyond_y = rule.to_x, rule.to_y
    elif traits_of(world, grid.cells[landing]) & WALKABLE or rule.first_change < rule.last_change:
        _arrive(world, grid, effect, landing)
        effect.flags |= LOSES if traits_of(world, effect.entered) & DEADLY else 0
