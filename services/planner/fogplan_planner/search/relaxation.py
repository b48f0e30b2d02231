"""The relaxation, derived from the rules: "passable at this toll, once that has been done".

Its facts are about classes of tiles: one lies within reach, one can be held, an event alters one.
Each rule whose tile is reached becomes an operator, which fires once its other needs are facts. So
tools, levers and recipes all share one mechanism, and no plan gets where the relaxed field does not.
"""

from fogplan_core.kernel import assign, kernel
from fogplan_core.record import Word
from fogplan_core.world.grid import AVOID, BARRED, FAILED_TOOL, NO_ENTRY, TILE, ahead, apart
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    BUMP,
    JUMPS,
    LIFT,
    LIFTS,
    LOSES,
    MEET,
    PUSHES,
    REVEALS,
    SPOILING,
    THING,
    TOGGLE_IT,
    WINS,
    GroundRule,
)
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.heap import push
from fogplan_planner.search.legality import has_failed, is_passable
from fogplan_planner.search.workspace import ABSENT, MAX_LINKS, UNREACHED, Fact, Field, Operator, Workspace

REMOTE_EFFECT = 7  # in place of an event: some other tile's rule alters this one
_EVENTS, _BARRABLE = 0x7F, 1 << BUMP | 1 << LIFT | 1 << TOGGLE_IT
# What it costs to get something out of the way, on top of the step.
_ALTER_COST, _PUSH_COST, _DESTROY_COST, _LIFT_COST, _FULL_HAND_COST, _FETCHING = 1, 3, 4, 5, 3, 3


@kernel
def begin_relaxation(w: Workspace) -> None:
    r, world = w.relaxation, w.world
    r.operator_count = r.waiting_count = r.product_count = r.link_count = 0
    r.winner, r.fog_move_state, r.max_counter = ABSENT, ABSENT, w.counter
    for tile in range(TILE_COUNT):
        r.met[tile] = r.alters[tile] = r.clears[tile] = 0
    for tile in range(world.tile_count):
        r.achiever[tile] = r.on_map[tile].state = r.held[tile].state = ABSENT
    for index in range(w.thing_count if world.counts else 0):
        r.max_counter += world.worth[w.cells[w.things[index]] & TILE]
    w.relaxed.steps[w.start] = w.heap_size = 0
    _meet(w, NOTHING, _EVENTS, w.start, 0, ABSENT)
    if w.hand != NOTHING:
        _hold(w, w.hand & TILE, w.start, 0, ABSENT, allowed_events(w.hand))
    _settle(w)


@kernel
def allowed_events(cell: Word) -> int:
    return 0xFF & ~(cell >> BARRED & _BARRABLE)


@kernel
def face(w: Workspace, state: int, heading: int) -> None:
    """Take in the tile next to a state of the relaxed field, and pass it if that can be done."""
    r, cell = w.relaxation, w.cells[(state >> 2) + ahead(heading, w.grid.height)]
    if not w.world.traits[cell & TILE] & THING:
        return
    if allowed_events(cell) & _EVENTS & ~r.met[cell & TILE]:
        _meet(w, cell & TILE, allowed_events(cell) & _EVENTS, state, w.relaxed.steps[state], ABSENT)
        _settle(w)
    if not is_passable(w, cell & TILE) and not cell & (NO_ENTRY | AVOID) and not _cross(w, state, heading):
        r.waiting[r.waiting_count] = state * 4 + heading
        r.waiting_count += 1


@kernel
def offer(w: Workspace, field: Field, state: int, target: int, steps: int) -> None:
    if steps < field.steps[target]:
        field.steps[target], field.predecessor[target] = steps, state
        push(w.heap, w.heap_size, steps << 32 | target)
        w.heap_size += 1


@kernel
def note_link(w: Workspace, one: int, other: int) -> None:
    r = w.relaxation
    if r.link_count < MAX_LINKS:
        r.links[2 * r.link_count], r.links[2 * r.link_count + 1] = one, other
        r.link_count += 1


@kernel
def cheapest_way(w: Workspace, tile: int, events: int) -> int:
    """Of a tile's ways by these events, or NOT_YET. One that needs no detour comes first."""
    best, least = ABSENT, UNREACHED
    for event in range(8 if events else 0):
        way = w.relaxation.ways[tile * 8 + event]
        if events >> event & 1 and way.extra_cost + _LIFT_COST * 2 * (way.via.state != ABSENT) < least:
            best, least = tile * 8 + event, way.extra_cost + _LIFT_COST * 2 * (way.via.state != ABSENT)
    return best


@kernel
def tool_of(rule: GroundRule) -> int:
    """What has to be carried to the rule's site; NOTHING or less if nothing does."""
    return rule.tile if rule.event == MEET else rule.holding


@kernel
def site_of(rule: GroundRule) -> int:
    return rule.beside if rule.event == MEET else rule.tile


@kernel
def needs_failed_tool(w: Workspace, at: int, way: int) -> bool:
    """Whether a way to alter a cell uses a tool that has failed there. A complete search tries it anyway."""
    if w.exhaustive or not w.cells[at] & FAILED_TOOL:
        return False
    r = w.relaxation
    return has_failed(w, at, w.world.rules[r.operators[r.ways[way].operator].rule].holding)


@kernel
def _cross(w: Workspace, state: int, heading: int) -> bool:
    r, at = w.relaxation, (state >> 2) + ahead(heading, w.grid.height)
    cell = w.cells[at]
    index = cheapest_way(w, cell & TILE, r.clears[cell & TILE] & allowed_events(cell))
    if index == ABSENT or needs_failed_tool(w, at, index):
        return False
    way = r.ways[index]
    offer(
        w,
        w.relaxed,
        state,
        at * 4 + heading,
        _by_way_of(w, way.via, state, w.relaxed.steps[state]) + way.extra_cost + 1,
    )
    return True


@kernel
def _by_way_of(w: Workspace, via: Fact, state: int, steps: int) -> int:
    """An estimate of the steps to a state, if another must be visited first."""
    if via.state == ABSENT:
        return steps
    between = max(apart(w.grid.height, via.state >> 2, state >> 2), abs(steps - via.steps))
    return via.steps + between + _FETCHING + _FULL_HAND_COST * (w.hand != NOTHING)


@kernel
def _meet(w: Workspace, tile: int, events: int, state: int, steps: int, achiever: int) -> None:
    r, world = w.relaxation, w.world
    if r.on_map[tile].state == ABSENT:
        r.on_map[tile].state, r.on_map[tile].steps, r.achiever[tile], r.changed = state, steps, achiever, True
        r.products[r.product_count] = tile
        r.product_count += achiever != ABSENT
    barred = LOSES | w.barred_flags
    events, r.met[tile] = events & ~r.met[tile], r.met[tile] | events
    for index in range(world.first_rule[tile], world.first_rule[tile + 1]):
        rule = world.rules[index]
        spoils = len(w.task.spoils) > 0 and w.task.spoils[index] != 0 and not w.permits & SPOILING
        if events >> rule.event & 1 and rule.event < REMOTE_EFFECT and not rule.flags & barred and not spoils:
            operator = r.operators[r.operator_count]
            operator.rule, operator.fired, operator.finished = index, False, False
            operator.site.state, operator.site.steps, operator.via.state = state, steps, ABSENT
            r.operator_count, r.changed = r.operator_count + 1, True


@kernel
def _hold(w: Workspace, tile: int, state: int, steps: int, achiever: int, events: int) -> None:
    held = w.relaxation.held[tile]
    if held.state == ABSENT and tile != NOTHING:
        held.state, held.steps, w.relaxation.changed = state, steps, True
        _meet(w, tile, events & _EVENTS, state, steps, achiever)


@kernel
def _settle(w: Workspace) -> None:
    """Fire operators until no fact is new, then let through those who waited for one."""
    r = w.relaxation
    r.cleared = False
    while r.changed:
        r.changed = False
        for index in range(r.operator_count):
            operator = r.operators[index]
            if not operator.finished and (operator.fired or _is_ready(w, operator)):
                _fire(w, operator, index)
    for index in range(r.waiting_count - 1 if r.cleared else -1, -1, -1):
        if _cross(w, r.waiting[index] >> 2, r.waiting[index] & 3):
            r.waiting_count -= 1
            r.waiting[index] = r.waiting[r.waiting_count]


@kernel
def _is_ready(w: Workspace, operator: Operator) -> bool:
    r, rule = w.relaxation, w.world.rules[operator.rule]
    tool = tool_of(rule)
    if tool > NOTHING and r.held[tool].state == ABSENT:
        return False
    if rule.count > r.max_counter or (rule.event == MEET and r.on_map[rule.beside].state == ABSENT):
        return False
    if rule.event == MEET:
        assign(operator.site, r.on_map[rule.beside])
    if tool > NOTHING and tool != w.hand & TILE:
        assign(operator.via, r.held[tool])
    operator.site.steps = _by_way_of(w, operator.via, operator.site.state, operator.site.steps)
    operator.fired = True
    return True


@kernel
def _fire(w: Workspace, operator: Operator, index: int) -> None:
    """It fires again after each new fact, until all that it leaves behind is known to be passable."""
    r, rule, site = w.relaxation, w.world.rules[operator.rule], operator.site
    if rule.flags & WINS and r.winner == ABSENT:
        r.winner = index
    if rule.hand != ANY:
        _hold(w, rule.hand, site.state, site.steps + 1, index, _EVENTS)
    elif rule.flags & LIFTS:
        _hold(w, rule.tile, site.state, site.steps, index, 0)
    product, finished = rule.becomes, True
    if product == ANY and rule.flags & (LIFTS | PUSHES | ADMITS):
        product = NOTHING
    if product != ANY:
        finished = _alter(w, index, rule.tile, rule.event, product, operator.via, site)
    if rule.beside_becomes != ANY:
        finished &= _alter(w, index, rule.beside, REMOTE_EFFECT, rule.beside_becomes, site, site)
    for change in range(rule.first_change, rule.first_change if rule.flags & JUMPS else rule.last_change):
        tile = w.world.changes[change].tile
        seen = r.on_map[tile].state != ABSENT
        finished &= seen and _alter(
            w, index, tile, REMOTE_EFFECT, w.world.changes[change].becomes, site, r.on_map[tile]
        )
    operator.finished = finished


@kernel
def _alter(w: Workspace, index: int, tile: int, event: int, product: int, via: Fact, site: Fact) -> bool:
    """Record that an operator turns a tile into another. Returns whether nothing more can come of it."""
    r, way, bit = w.relaxation, w.relaxation.ways[tile * 8 + event], 1 << event
    if r.on_map[product].state == ABSENT:
        _meet(w, product, _EVENTS, site.state, site.steps + 1, index)
    passes = is_passable(w, product) or r.clears[product] != 0
    if not r.alters[tile] & bit or (passes and not r.clears[tile] & bit):
        way.operator, way.extra_cost, way.then = (
            index,
            _extra_cost(w, w.world.rules[r.operators[index].rule]),
            ABSENT,
        )
        assign(way.via, via)
        r.alters[tile] |= bit
    if passes and not r.clears[tile] & bit and not is_passable(w, tile):
        if not is_passable(w, product):
            way.then = cheapest_way(w, product, r.clears[product])
            way.extra_cost += r.ways[way.then].extra_cost
            if via.state == ABSENT:
                assign(way.via, r.ways[way.then].via)
        r.clears[tile], r.changed, r.cleared = r.clears[tile] | bit, True, True
    return passes or is_passable(w, tile)


@kernel
def _extra_cost(w: Workspace, rule: GroundRule) -> int:
    if rule.flags & LIFTS:
        return _LIFT_COST + _FULL_HAND_COST * (w.hand != NOTHING)
    return _DESTROY_COST if rule.flags & REVEALS else _PUSH_COST if rule.flags & PUSHES else _ALTER_COST
