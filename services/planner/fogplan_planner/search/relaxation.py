"""The delete relaxation, derived from the world's rules.

Its facts are about tiles, not cells: one can be faced, one can be held, an event alters one. Each rule whose
tile is reached becomes an operator, which fires once its preconditions are facts. The relaxed field then
passes the tiles that an operator clears. So tools, levers and recipes share one mechanism, and no plan gets
where the relaxed field does not.
"""

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import AVOID, BARRED, FAILED_TOOL, NO_ENTRY, TILE, ahead, manhattan
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    BUMP,
    ENTER,
    LIFT,
    LIFTS,
    LOSES,
    MAY_USE_UP_GOAL_OBJECTS,
    MEET,
    PUSHES,
    REVEALS,
    STEP,
    THING,
    TOGGLE_IT,
    WINS,
    GroundRule,
)
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.heap import push
from fogplan_planner.search.legality import has_failed, is_passable
from fogplan_planner.search.records import (
    ABSENT,
    MAX_LINKS,
    UNREACHED,
    Fact,
    Field,
    Operator,
    Problem,
    Relaxation,
)

REMOTE_EFFECT = 7  # in place of an event: some other tile's rule alters this one
_EVENTS, _BARRABLE = 0x7F, 1 << BUMP | 1 << LIFT | 1 << TOGGLE_IT


@kernel
def begin_relaxation(relaxation: Relaxation) -> None:
    """Reset the facts to those of the start state."""
    problem = relaxation.problem
    world = problem.world
    relaxation.operator_count = relaxation.waiting_count = relaxation.product_count = (
        relaxation.link_count
    ) = 0
    relaxation.winner, relaxation.fog_move_pose, relaxation.max_counter = (
        ABSENT,
        ABSENT,
        problem.start.counters[TALLY],
    )
    for tile in range(TILE_COUNT):
        relaxation.met[tile] = relaxation.alters[tile] = relaxation.clears[tile] = 0
    for tile in range(world.tile_count):
        relaxation.achiever[tile] = relaxation.on_map[tile].pose = relaxation.held[tile].pose = ABSENT
    if world.counts:
        for index in range(problem.thing_count):
            relaxation.max_counter += world.worth[problem.cells[problem.things[index]] & TILE]
    relaxation.field.steps[problem.start.pose] = relaxation.field.heap_size = 0
    _add_tile_fact(relaxation, NOTHING, _EVENTS, problem.start.pose, 0, ABSENT)
    if problem.start.hand != NOTHING:
        _add_held_fact(
            relaxation,
            problem.start.hand & TILE,
            problem.start.pose,
            0,
            ABSENT,
            allowed_events(problem.start.hand),
        )
    _fire_to_fixed_point(relaxation)


@kernel
def allowed_events(cell: Word) -> int:
    """A bit for each event that a cell's marks do not rule out."""
    return 0xFF & ~(cell >> BARRED & _BARRABLE)


@kernel
def face(relaxation: Relaxation, pose: int, heading: int) -> None:
    """Add the facts for the tile next to a pose of the relaxed field, and pass it if it can be cleared."""
    problem = relaxation.problem
    cell = problem.cells[(pose >> 2) + ahead(heading, problem.grid.height)]
    if not problem.world.traits[cell & TILE] & THING:
        return
    if allowed_events(cell) & _EVENTS & ~relaxation.met[cell & TILE]:
        _add_tile_fact(
            relaxation,
            cell & TILE,
            allowed_events(cell) & _EVENTS,
            pose,
            relaxation.field.steps[pose],
            ABSENT,
        )
        _fire_to_fixed_point(relaxation)
    if (
        not is_passable(problem.world, cell & TILE)
        and not cell & (NO_ENTRY | AVOID)
        and not _cross(relaxation, pose, heading)
    ):
        relaxation.waiting[relaxation.waiting_count] = pose * 4 + heading
        relaxation.waiting_count += 1


@kernel
def offer(field: Field, pose: int, target: int, steps: int) -> None:
    """Lower the distance of `target` to `steps`, by way of the heap."""
    if steps < field.steps[target]:
        field.steps[target], field.predecessor[target] = steps, pose
        push(field.heap, field.heap_size, steps << 32 | target)
        field.heap_size += 1


@kernel
def add_link(relaxation: Relaxation, one: int, other: int) -> None:
    """Record that a jump joins two cells."""
    if relaxation.link_count < MAX_LINKS:
        relaxation.links[2 * relaxation.link_count], relaxation.links[2 * relaxation.link_count + 1] = (
            one,
            other,
        )
        relaxation.link_count += 1


@kernel
def cheapest_way(relaxation: Relaxation, tile: int, events: int) -> int:
    """The cheapest of a tile's ways by these events, or ABSENT. One that needs no detour is preferred."""
    best, least = ABSENT, UNREACHED
    if events:
        for event in range(8):
            way = relaxation.ways[tile * 8 + event]
            if (
                events >> event & 1
                and way.extra_cost + TUNING.lift_cost * 2 * (way.via.pose != ABSENT) < least
            ):
                best, least = (
                    tile * 8 + event,
                    way.extra_cost + TUNING.lift_cost * 2 * (way.via.pose != ABSENT),
                )
    return best


@kernel
def tool_of(rule: GroundRule) -> int:
    """The tile that must be carried to a rule's site; NOTHING or less if there is none."""
    return rule.tile if rule.event == MEET else rule.holding


@kernel
def _relaxed_event(rule: GroundRule) -> int:
    """The event that stands for the rule's own. To step from, turn on or leave a tile, one enters it."""
    return rule.event if rule.event < STEP else ENTER


@kernel
def site_of(rule: GroundRule) -> int:
    """The tile at which a rule is applied."""
    return rule.beside if rule.event == MEET else rule.tile


@kernel
def needs_failed_tool(relaxation: Relaxation, at: int, way: int) -> bool:
    """Whether a way to alter a cell uses a tool that has failed there. A complete search tries it anyway."""
    problem = relaxation.problem
    if problem.exhaustive or not problem.cells[at] & FAILED_TOOL:
        return False
    return has_failed(
        problem, at, problem.world.rules[relaxation.operators[relaxation.ways[way].operator].rule].holding
    )


@kernel
def _cross(relaxation: Relaxation, pose: int, heading: int) -> bool:
    """Extend the relaxed field into the blocked cell next to a pose. False if nothing clears it yet."""
    problem = relaxation.problem
    at = (pose >> 2) + ahead(heading, problem.grid.height)
    cell = problem.cells[at]
    index = cheapest_way(relaxation, cell & TILE, relaxation.clears[cell & TILE] & allowed_events(cell))
    if index == ABSENT or needs_failed_tool(relaxation, at, index):
        return False
    way = relaxation.ways[index]
    offer(
        relaxation.field,
        pose,
        at * 4 + heading,
        _by_way_of(problem, way.via, pose, relaxation.field.steps[pose]) + way.extra_cost + 1,
    )
    return True


@kernel
def _by_way_of(problem: Problem, via: Fact, pose: int, steps: int) -> int:
    """An estimate of the steps to a pose, if the pose of `via` must be visited first."""
    if via.pose == ABSENT:
        return steps
    between = max(manhattan(problem.grid.height, via.pose >> 2, pose >> 2), abs(steps - via.steps))
    return via.steps + between + TUNING.fetch_cost + TUNING.full_hand_cost * (problem.start.hand != NOTHING)


@kernel
def _add_tile_fact(
    relaxation: Relaxation, tile: int, events: int, pose: int, steps: int, achiever: int
) -> None:
    """Record that a tile can be faced, and list the operators for these events on it."""
    problem = relaxation.problem
    world = problem.world
    if relaxation.on_map[tile].pose == ABSENT:
        (
            relaxation.on_map[tile].pose,
            relaxation.on_map[tile].steps,
            relaxation.achiever[tile],
            relaxation.changed,
        ) = pose, steps, achiever, True
        relaxation.products[relaxation.product_count] = tile
        relaxation.product_count += achiever != ABSENT
    barred = LOSES | problem.barred_flags
    events, relaxation.met[tile] = events & ~relaxation.met[tile], relaxation.met[tile] | events
    for index in range(world.first_rule[tile], world.first_rule[tile + 1]):
        rule = world.rules[index]
        spoils = (
            len(problem.task.spoils) > 0
            and problem.task.spoils[index] != 0
            and not problem.permits & MAY_USE_UP_GOAL_OBJECTS
        )
        if (
            events >> _relaxed_event(rule) & 1
            and not rule.flags & barred
            and not spoils
            and _achieves_something(rule)
        ):
            operator = relaxation.operators[relaxation.operator_count]
            operator.rule, operator.fired, operator.finished = index, False, False
            operator.site.pose, operator.site.steps, operator.via.pose = pose, steps, ABSENT
            relaxation.operator_count, relaxation.changed = relaxation.operator_count + 1, True


@kernel
def _achieves_something(rule: GroundRule) -> bool:
    """False for a rule of the ground underfoot that only changes how the agent moves."""
    changes_tiles = (
        max(rule.becomes, rule.hand, rule.beside_becomes) != ANY or rule.first_change < rule.end_change
    )
    return rule.event < STEP or changes_tiles or rule.flags & WINS != 0


@kernel
def _add_held_fact(
    relaxation: Relaxation, tile: int, pose: int, steps: int, achiever: int, events: int
) -> None:
    """Record that a tile can be held, and so also put down."""
    held = relaxation.held[tile]
    if held.pose == ABSENT and tile != NOTHING:
        held.pose, held.steps, relaxation.changed = pose, steps, True
        _add_tile_fact(relaxation, tile, events & _EVENTS, pose, steps, achiever)


@kernel
def _fire_to_fixed_point(relaxation: Relaxation) -> None:
    """Fire operators until no fact is new, and then retry the steps that waited for a tile to be cleared."""
    relaxation.cleared = False
    while relaxation.changed:
        relaxation.changed = False
        for index in range(relaxation.operator_count):
            operator = relaxation.operators[index]
            if not operator.finished and (operator.fired or _is_ready(relaxation, operator)):
                _fire(relaxation, operator, index)
    if not relaxation.cleared:
        return
    for index in range(relaxation.waiting_count - 1, -1, -1):
        if _cross(relaxation, relaxation.waiting[index] >> 2, relaxation.waiting[index] & 3):
            relaxation.waiting_count -= 1
            relaxation.waiting[index] = relaxation.waiting[relaxation.waiting_count]


@kernel
def _is_ready(relaxation: Relaxation, operator: Operator) -> bool:
    """Whether an operator's preconditions are facts. If so, it is marked as fired and given its distances."""
    problem = relaxation.problem
    rule = problem.world.rules[operator.rule]
    tool = tool_of(rule)
    if tool > NOTHING and relaxation.held[tool].pose == ABSENT:
        return False
    if rule.count > relaxation.max_counter or (
        rule.event == MEET and relaxation.on_map[rule.beside].pose == ABSENT
    ):
        return False
    if rule.event == MEET:
        assign(operator.site, relaxation.on_map[rule.beside])
    if tool > NOTHING and tool != problem.start.hand & TILE:
        assign(operator.via, relaxation.held[tool])
    operator.site.steps = _by_way_of(problem, operator.via, operator.site.pose, operator.site.steps)
    operator.fired = True
    return True


@kernel
def _fire(relaxation: Relaxation, operator: Operator, index: int) -> None:
    """Add an operator's effects as facts.

    It fires again after each new fact, until its products are passable.
    """
    problem = relaxation.problem
    rule, site = problem.world.rules[operator.rule], operator.site
    if rule.flags & WINS and relaxation.winner == ABSENT:
        relaxation.winner = index
    if rule.hand != ANY:
        _add_held_fact(relaxation, rule.hand, site.pose, site.steps + 1, index, _EVENTS)
    elif rule.flags & LIFTS:
        _add_held_fact(relaxation, rule.tile, site.pose, site.steps, index, 0)
    product, finished = rule.becomes, True
    if product == ANY and rule.flags & (LIFTS | PUSHES | ADMITS):
        product = NOTHING
    if product != ANY:
        finished = _alter(relaxation, index, rule.tile, _relaxed_event(rule), product, operator.via, site)
    if rule.beside_becomes != ANY:
        finished &= _alter(relaxation, index, rule.beside, REMOTE_EFFECT, rule.beside_becomes, site, site)
    for change in range(rule.first_change, rule.end_change):
        tile = problem.world.changes[change].tile
        seen = relaxation.on_map[tile].pose != ABSENT
        finished &= seen and _alter(
            relaxation,
            index,
            tile,
            REMOTE_EFFECT,
            problem.world.changes[change].becomes,
            site,
            relaxation.on_map[tile],
        )
    operator.finished = finished


@kernel
def _alter(
    relaxation: Relaxation, index: int, tile: int, event: int, product: int, via: Fact, site: Fact
) -> bool:
    """Record that an operator turns a tile into another. Returns whether nothing more can come of it."""
    problem = relaxation.problem
    way, bit = relaxation.ways[tile * 8 + event], 1 << event
    if relaxation.on_map[product].pose == ABSENT:
        _add_tile_fact(relaxation, product, _EVENTS, site.pose, site.steps + 1, index)
    passes = is_passable(problem.world, product) or relaxation.clears[product] != 0
    if not relaxation.alters[tile] & bit or (passes and not relaxation.clears[tile] & bit):
        way.operator, way.extra_cost, way.then = (
            index,
            _extra_cost(problem, problem.world.rules[relaxation.operators[index].rule]),
            ABSENT,
        )
        assign(way.via, via)
        relaxation.alters[tile] |= bit
    if passes and not relaxation.clears[tile] & bit and not is_passable(problem.world, tile):
        if not is_passable(problem.world, product):
            way.then = cheapest_way(relaxation, product, relaxation.clears[product])
            way.extra_cost += relaxation.ways[way.then].extra_cost
            if via.pose == ABSENT:
                assign(way.via, relaxation.ways[way.then].via)
        relaxation.clears[tile], relaxation.changed, relaxation.cleared = (
            relaxation.clears[tile] | bit,
            True,
            True,
        )
    return passes or is_passable(problem.world, tile)


@kernel
def _extra_cost(problem: Problem, rule: GroundRule) -> int:
    """The estimated steps to clear a tile by a rule, on top of the step onto it."""
    if rule.flags & LIFTS:
        return TUNING.lift_cost + TUNING.full_hand_cost * (problem.start.hand != NOTHING)
    return (
        TUNING.destroy_cost
        if rule.flags & REVEALS
        else TUNING.push_cost
        if rule.flags & PUSHES
        else TUNING.alter_cost
    )
