"""Backward chaining: from the rewards that are still to be had, to the operators that are wanted for them.

Amounts are summed over all those rewards, so that one trip gathers for several recipes.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTERS
from fogplan_core.record import Array, Ints, Record
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import MAX_OPERATORS, Operator, is_applicable
from fogplan_planner.hierarchy.motives import NO_MOTIVE, TO_PROTECT, TO_STOCK_UP
from fogplan_planner.hierarchy.routes import UNREACHED
from fogplan_planner.hierarchy.terrain import Terrain
from fogplan_planner.hierarchy.tuning import TUNING

_SIDES = 4  # walls around a fragile tile


class Entry(Record):
    """How often an operator is wanted, how much it is preferred, and what for."""

    times: int  # how many applications are wanted
    bonus: int  # steps by which it is preferred
    motive: int  # the operator that it serves; NO_MOTIVE if it is wanted for its own reward
    is_ready: bool  # the counters allow it


class Demand(Record):
    """What the wanted operators ask of one counter."""

    used: int  # the sum that they use up
    held: int  # the most that one needs without using it up
    bonus: int  # this and the next are those of the most preferred operator that lacks some
    motive: int


class Agenda(Record):
    """The result of backward chaining: an entry for each operator, and a demand for each counter."""

    entries: Annotated[Array[Entry], MAX_OPERATORS]
    demands: Annotated[Array[Demand], MAX_COUNTERS + 1]
    may_wait: bool  # no wanted operator ends the episode, or the tile of a wanted one is still growing
    station_motives: Annotated[Ints, MAX_OPERATORS]  # by builder: an operator that needs its station, or ANY


@kernel
def fill_agenda(agenda: Agenda, terrain: Terrain) -> None:
    """Want each operator whose reward is unpaid, and then, in one pass, those that supply them."""
    domain, state = terrain.domain, terrain.state
    for counter in range(domain.counter_count):
        demand = agenda.demands[counter]
        demand.used, demand.held, demand.bonus, demand.motive = 0, 0, -UNREACHED, TO_STOCK_UP
    has_other_rewards, agenda.may_wait = False, True
    for index in range(len(domain.operators)):
        operator, entry = domain.operators[index], agenda.entries[index]
        entry.times = operator.pays and not state.paid & operator.once
        entry.bonus, entry.motive = TUNING.reward_bonus, NO_MOTIVE
        has_other_rewards |= entry.times > 0 and not operator.ends
        agenda.may_wait &= not (entry.times and operator.ends)
        entry.is_ready = is_applicable(domain, operator, state.counters)
        agenda.station_motives[index] = ANY
    for index in range(len(domain.operators)):
        operator, entry = domain.operators[index], agenda.entries[index]
        agenda.may_wait |= entry.times > 0 and operator.tile != ANY and terrain.growing[operator.tile] > 0
        if operator.leader == index:
            # An ending comes after the other rewards, and after waiting for any that is growing.
            entry.bonus -= (TUNING.idle_score + 2 * TUNING.reward_bonus) * (
                operator.ends and has_other_rewards
            )
            _want_as_supplier(agenda, terrain, operator, entry)
            entry.bonus += operator.bonus
            _demand_preconditions(agenda, terrain, index)
        else:
            leader = agenda.entries[operator.leader]
            entry.times, entry.bonus, entry.motive = leader.times, leader.bonus, leader.motive
            entry.is_ready = leader.is_ready


@kernel
def _want_as_supplier(agenda: Agenda, terrain: Terrain, operator: Operator, entry: Entry) -> None:
    """Want an operator as often as it takes to make up what the agent lacks of the counters that it adds."""
    for counter in range(terrain.domain.counter_count):
        demand, gain = agenda.demands[counter], operator.adds[counter]
        wanted = min(demand.used + demand.held, terrain.domain.maximum[counter])
        lack = wanted - terrain.state.counters[counter]
        if gain > 0 and lack > 0:
            entry.bonus = max(entry.bonus, demand.bonus) if entry.times else demand.bonus
            entry.times, entry.motive = max(entry.times, -(-lack // gain)), demand.motive


@kernel
def _demand_preconditions(agenda: Agenda, terrain: Terrain, index: int) -> None:
    """Add an operator's preconditions to the agenda: its counters, its stations and its tile."""
    domain = terrain.domain
    operator, entry = domain.operators[index], agenda.entries[index]
    if operator.is_reserved:
        _demand(agenda, terrain, operator, TUNING.reserve, -TUNING.reserve_penalty, TO_STOCK_UP)
    if agenda.station_motives[index] != ANY:
        # The materials of a station are kept at hand, so that it can be built where it is needed.
        user = agenda.station_motives[index]
        if entry.times:
            entry.motive = user
        else:
            entry.bonus, entry.motive = agenda.entries[user].bonus, user
            _demand(agenda, terrain, operator, 1, entry.bonus - TUNING.reward_bonus, index)
    if not entry.times:
        return
    _demand(agenda, terrain, operator, entry.times, entry.bonus - TUNING.reward_bonus, index)
    for station in range(domain.station_count):
        if operator.stations >> station & 1 and domain.builders[station] != ANY:
            agenda.station_motives[domain.builders[station]] = index
    if operator.maker != ANY and not (terrain.on_map[operator.tile] or terrain.growing[operator.tile]):
        maker = agenda.entries[domain.operators[operator.maker].leader]
        maker.times, maker.motive = max(maker.times, 1), index
    if operator.becomes != ANY and domain.kinds[operator.becomes].fragile and operator.tile != ANY:
        _demand_protection(agenda, terrain, operator, entry)


@kernel
def _demand(
    agenda: Agenda, terrain: Terrain, operator: Operator, times: int, bonus: int, motive: int
) -> None:
    """Add to each counter's demand what it takes to apply an operator so many times."""
    for counter in range(terrain.domain.counter_count):
        demand, used = agenda.demands[counter], max(-operator.adds[counter], 0)
        if not (used or operator.least[counter]):
            continue
        demand.used += used * times
        demand.held = max(demand.held, operator.least[counter] - used)
        # Only what an operator lacks now is preferred for its sake. The rest is gathered in passing.
        is_lacking = terrain.state.counters[counter] < operator.least[counter]
        preference = bonus if is_lacking else min(bonus, 0)
        if preference >= demand.bonus:
            demand.bonus, demand.motive = preference, motive


@kernel
def _demand_protection(agenda: Agenda, terrain: Terrain, operator: Operator, entry: Entry) -> None:
    """Demand the materials to wall in the fragile tile that an operator makes, and wait for them."""
    domain, wall = terrain.domain, terrain.domain.kinds[operator.tile].wall
    if wall == ANY or domain.kinds[operator.tile].is_cover:
        return
    _demand(agenda, terrain, domain.operators[wall], _SIDES, 0, TO_PROTECT)
    for counter in range(domain.counter_count):
        entry.is_ready &= terrain.state.counters[counter] >= -_SIDES * domain.operators[wall].adds[counter]
