"""The heuristic for goals that are met by pushing things onto places.

A *delivery* is a push onto a certain tile that adds to the counter or wins. The rules give the tiles that
can be delivered (the cargo) and where (the sites). The estimate is the pushes that the missing deliveries
take if only fixed obstacles are in the way. A dead end is a state in which too little cargo can reach a site,
or too few sites can be reached. It is not pruned but estimated as very far, so the search stays complete.
"""

from fogplan_core.kernel import kernel
from fogplan_core.record import Ints
from fogplan_core.world.grid import TILE, ahead, traits_of
from fogplan_core.world.tables import ANY, BUMP, INERT, LEAVE, MOVES, PUSHES, WINS, GroundRule, Tables
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.records import MAX_SITES, Deliveries, Problem, Search

# The roles of a tile. One that has all three is cargo on a site, which counts until it leaves.
_CARGO, _SITE, _DELIVERED = 1, 2, 4
_NEVER = 1 << 10  # in place of a number of pushes
_HAS_ANY_RULE = (2 << LEAVE) - 1  # a tile's traits have a bit for each event that it has a rule for
# Cargo with any of these traits can get out of a corner.
_OTHER_WAYS_TO_MOVE = MOVES | (_HAS_ANY_RULE & ~(1 << BUMP))


@kernel
def is_delivery(rule: GroundRule) -> bool:
    counts = rule.flags & WINS != 0 or rule.adds > 0
    return counts and rule.flags & PUSHES != 0 and rule.beside > NOTHING


@kernel
def prepare_deliveries(search: Search) -> None:
    """Decide whether the relaxed plan depends on deliveries and, if so, measure the pushes to each site."""
    problem, deliveries, relevant_tiles = search.problem, search.deliveries, search.relaxation.relevant_tiles
    deliveries.are_needed = False
    if not problem.world.flags & PUSHES or not _assign_roles(deliveries, problem.world):
        return
    for tile in range(problem.world.tile_count):
        deliveries.are_needed |= deliveries.roles[tile] & _CARGO != 0 and relevant_tiles[tile] != 0
    if not deliveries.are_needed:
        return
    for tile in range(problem.world.tile_count):
        relevant_tiles[tile] |= deliveries.roles[tile] & _CARGO
    count, deliveries.site_count = problem.grid.width * problem.grid.height, 0
    for at in range(count):
        deliveries.is_frozen[at] = False
        if deliveries.roles[problem.cells[at] & TILE] & _SITE:
            deliveries.sites[deliveries.site_count] = at
            deliveries.site_count += 1
    _measure_pushes(deliveries, problem, 0, 0, deliveries.site_count)
    for site in range(min(deliveries.site_count, MAX_SITES)):
        _measure_pushes(deliveries, problem, (site + 1) * count, site, site + 1)


@kernel
def _assign_roles(deliveries: Deliveries, world: Tables) -> bool:
    """Read each tile's role off the rules. False if the counter can rise, or cargo move, in other ways."""
    roles, deliveries.has_reusable_sites = deliveries.roles, False
    for tile in range(TILE_COUNT):
        roles[tile] = 0
    for index in range(len(world.rules)):
        rule = world.rules[index]
        if is_delivery(rule):
            roles[rule.tile] |= _CARGO
            roles[rule.beside] |= _SITE
            deliveries.has_reusable_sites |= rule.beside_becomes in (rule.beside, ANY)
        elif rule.adds > 0:
            return False
        elif rule.adds < 0 and rule.flags & PUSHES:
            roles[rule.tile] |= _CARGO | _SITE | _DELIVERED
    escapes = False
    for tile in range(world.tile_count):
        escapes |= roles[tile] & _CARGO != 0 and world.traits[tile] & _OTHER_WAYS_TO_MOVE != 0
    return not escapes


@kernel
def _measure_pushes(deliveries: Deliveries, problem: Problem, row: int, first: int, last: int) -> None:
    """Fill a row of `pushes` for a range of the sites, by a breadth-first search that pulls from them."""
    pushes, queue, taken, size = deliveries.pushes, deliveries.queue, 0, 0
    for at in range(problem.grid.width * problem.grid.height):
        pushes[row + at] = _NEVER
    for site in range(first, last):
        pushes[row + deliveries.sites[site]], queue[size], size = 0, deliveries.sites[site], size + 1
    while taken < size:
        at, taken = queue[taken], taken + 1
        for heading in range(4):
            step = ahead(heading, problem.grid.height)
            # The cargo comes from the next cell, and the agent stands on the one beyond it.
            if (
                pushes[row + at + step] > pushes[row + at] + 1
                and not _is_fixed(deliveries, problem, at + step)
                and not _is_fixed(deliveries, problem, at + 2 * step)
            ):
                pushes[row + at + step], queue[size], size = pushes[row + at] + 1, at + step, size + 1


@kernel
def _is_fixed(deliveries: Deliveries, problem: Problem, at: int) -> bool:
    return traits_of(problem.world, problem.cells[at]) & INERT != 0 or deliveries.is_frozen[at] != 0


@kernel
def delivery_cost(search: Search, missing: int) -> int:
    """The fewest pushes for this many more deliveries, from the cells that the problem's grid holds.

    Cargo and sites must be paired. The bound is the first stage of the Hungarian method: the pushes from each
    cargo to its nearest site, plus for each site the fewest further pushes that would fill it.
    """
    problem, deliveries = search.problem, search.deliveries
    cargo, nearest, further = deliveries.cargo, deliveries.nearest, deliveries.further
    cargo_count, pairs = 0, missing
    for index in range(search.notable_count):
        role = deliveries.roles[problem.cells[search.notable[index]] & TILE]
        cargo[cargo_count] = search.notable[index]
        cargo_count, pairs = cargo_count + (role & _CARGO), pairs + (role & _DELIVERED != 0)
    _mark_frozen(deliveries, problem, cargo_count)
    for index in range(cargo_count):
        nearest[index] = _pushes_from(deliveries, 0, cargo[index])
    is_paired = deliveries.site_count <= MAX_SITES and not deliveries.has_reusable_sites
    site_count = deliveries.site_count if is_paired else 0
    for site in range(site_count):
        row, further[site] = (site + 1) * problem.grid.width * problem.grid.height, _NEVER
        for index in range(cargo_count):
            further[site] = min(further[site], _pushes_from(deliveries, row, cargo[index]) - nearest[index])
    for index in range(cargo_count):
        deliveries.is_frozen[cargo[index]] = False
    return _sum_of_least(nearest, cargo_count, pairs) + _sum_of_least(further, site_count, pairs)


@kernel
def _pushes_from(deliveries: Deliveries, row: int, at: int) -> int:
    pushes = deliveries.pushes[row + at]
    return _NEVER if pushes and deliveries.is_frozen[at] else pushes


@kernel
def _mark_frozen(deliveries: Deliveries, problem: Problem, cargo_count: int) -> None:
    """Mark the cargo that can never move, since fixed obstacles and other such cargo block both its axes."""
    for index in range(cargo_count):
        deliveries.is_frozen[deliveries.cargo[index]] = True
    has_thawed = True
    while has_thawed:
        has_thawed = False
        for index in range(cargo_count):
            at = deliveries.cargo[index]
            for step in (1, problem.grid.height):
                if deliveries.is_frozen[at] and not (
                    _is_fixed(deliveries, problem, at - step) or _is_fixed(deliveries, problem, at + step)
                ):
                    deliveries.is_frozen[at], has_thawed = False, True


@kernel
def _sum_of_least(values: Ints, count: int, wanted: int) -> int:
    """The sum of the `wanted` least of the first `count` values, which it reorders."""
    total = 0
    for index in range(min(wanted, count)):
        for other in range(index + 1, count if wanted < count else 0):
            values[index], values[other] = (
                min(values[index], values[other]),
                max(values[index], values[other]),
            )
        total += values[index]
    return total
