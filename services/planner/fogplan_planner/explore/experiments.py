"""Events that have never been caused, tried cheapest and most reversible first."""

from fogplan_core.belief.purpose import TO_EXPERIMENT
from fogplan_core.belief.slot import Memory
from fogplan_core.goal.task import (
    ACTED_ON,
    ANY_ACTION,
    AROUND,
    EMPTY_HANDED,
    MADE,
    PARTNER_TAG,
    PICKED_TAG,
    PUT,
)
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.grid import TILE, apart
from fogplan_core.world.tables import ANY, BUMP, DROP_ON, ENTER, LIFT, MEET, NEAR, TOGGLE_IT, UNDESCRIBED
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.search.solving import new_errand, run_errand
from fogplan_planner.search.workspace import FAR, NOT_YET, Workspace

ALL_SIDES = 15
# Whether unknown tiles can be entered; all events on single things; and those with a second thing too.
FOOTING, SINGLES, PAIRS = range(3)
# By event: the action that causes it, and steps that stand for how hard it may be to undo.
_ACTIONS = (FORWARD, FORWARD, PICKUP, TOGGLE, DROP, FORWARD, DROP)
_RELUCTANCE = (12, 16, 2, 4, 8, 0, 0)
_PAIRED = 1 << BUMP | 1 << TOGGLE_IT | 1 << DROP_ON | 1 << MEET
_ALONE = 1 << ENTER | 1 << BUMP | 1 << LIFT | 1 << TOGGLE_IT | 1 << NEAR
_CARRYING, _PAIRING = 5, 4
_MAKE = MEET + 1  # in place of an event: make a product, to experiment on it
_MOST_ATTEMPTS = 24


@kernel
def _entry(event: int, tile: int, other: int) -> int:
    return (event * TILE_COUNT + tile) * TILE_COUNT + other


@kernel
def experiment(w: Workspace, memory: Memory, curiosity: int) -> bool:
    count = _take_stock(w, memory)
    for _ in range(_MOST_ATTEMPTS):
        choice = _cheapest(w, count, curiosity)
        if choice == NOT_YET or w.budget <= 0:
            return False
        if _plan(w, choice >> 16, choice >> 8 & TILE, choice & TILE):
            return True
        w.tested[choice] = ALL_SIDES
    return False


@kernel
def _take_stock(w: Workspace, memory: Memory) -> int:
    """Lists the tiles within reach or to be made, and marks what has been tried with them."""
    r, count = w.relaxation, 0
    for tile in range(w.world.tile_count):
        w.instances[tile] = tile == w.hand & TILE
        w.subjects[count] = tile
        count += r.lying[tile].state != NOT_YET and (
            w.world.curious[tile] != 0 or r.held[tile].state != NOT_YET or tile == NOTHING
        )
    for index in range(w.thing_count):
        tile = w.cells[w.things[index]] & TILE
        w.instances[tile] = min(w.instances[tile] + 1, 2)
    for event in range(_MAKE + 1):
        for one in range(count):
            for other in range(count):
                w.tested[_entry(event, w.subjects[one], w.subjects[other])] = 0
    for index in range(memory.state.test_count):
        test = memory.tests[index]
        w.tested[_entry(test.event, test.tile, test.other)] |= test.sides
        if test.event == MEET:
            w.tested[_entry(MEET, test.other, test.tile)] |= (test.sides << 2 | test.sides >> 2) & ALL_SIDES
        else:
            w.tested[_entry(test.event, test.tile, NOTHING)] |= test.sides
    return count


@kernel
def _is_open(w: Workspace, event: int, tile: int, other: int) -> bool:
    """Whether the event, on a tile and with another in hand, is of interest and untried."""
    if not (w.world.curious[tile] & (_ALONE if other == NOTHING else _PAIRED)) >> event & 1:
        return False
    if other != NOTHING and (
        w.relaxation.held[other].state == NOT_YET or (other == tile and w.instances[tile] < 2)
    ):
        return False
    return w.world.numbers[_ACTIONS[event]] != ANY or (_ACTIONS[event] == FORWARD and not w.world.usual_moves)


@kernel
def _cheapest(w: Workspace, count: int, curiosity: int) -> int:
    r, choice, least, in_hand = w.relaxation, NOT_YET, FAR, w.hand & TILE
    for one in range(count):
        for two in range(count):
            tile, other = w.subjects[one], w.subjects[two]
            if (other != NOTHING and curiosity != PAIRS) or (curiosity == FOOTING and not w.world.traits[tile] & UNDESCRIBED):
                continue
            missing = (
                tile
                if not w.instances[tile]
                else other
                if other != NOTHING and not w.instances[other]
                else NOTHING
            )
            steps = r.lying[tile].steps + _CARRYING * (tile == in_hand)
            if other == in_hand != NOTHING:
                steps += _PAIRING
            elif other != NOTHING:
                fetch = r.held[other]
                steps = fetch.steps + apart(w.grid.height, max(fetch.state, 0) >> 2, r.lying[tile].state >> 2)
                steps += _PAIRING + _CARRYING * (1 + (in_hand != NOTHING))
            for event in range(BUMP + 1 if curiosity == FOOTING else MEET + 1):
                entry = _entry(event, tile, other)
                if (
                    steps + _RELUCTANCE[event] >= least
                    or w.tested[entry] == ALL_SIDES
                    or not _is_open(w, event, tile, other)
                ):
                    continue
                if missing == NOTHING:
                    choice, least = entry, steps + _RELUCTANCE[event]
                elif w.tested[_entry(_MAKE, missing, NOTHING)] != ALL_SIDES and _may_coexist(
                    w, missing, tile ^ other ^ missing
                ):
                    choice, least = _entry(_MAKE, missing, NOTHING), steps + _RELUCTANCE[event]
    return choice


@kernel
def _may_coexist(w: Workspace, product: int, other: int) -> bool:
    """Whether the other thing is there now, and not used up in making the product."""
    r, size = w.relaxation, 1
    w.queue[0] = product
    for _ in range(32):
        size -= 1
        tile = w.queue[size]
        if tile == other != NOTHING and w.instances[other] < 2:
            return False
        if not w.instances[tile] and r.maker[tile] != NOT_YET:
            rule = w.world.rules[r.operators[r.maker[tile]].rule]
            for needed in (rule.tile, rule.beside, rule.holding):
                w.queue[size] = needed
                size += needed > NOTHING
        if not size:
            break
    return other == NOTHING or w.instances[other] > 0


@kernel
def _plan(w: Workspace, event: int, tile: int, other: int) -> bool:
    if event == _MAKE:
        clause = new_errand(w, w.errand, ANY_ACTION, MADE, TO_EXPERIMENT)
    else:
        looks = AROUND if event == NEAR else PUT if event == MEET else ACTED_ON
        clause = new_errand(w, w.errand, 1 << _ACTIONS[event], looks, TO_EXPERIMENT)
        clause.sides, clause.flags = (
            ~w.tested[_entry(event, tile, other)] & ALL_SIDES,
            EMPTY_HANDED * (event == LIFT),
        )
        w.errand.steps_count = _ACTIONS[event] == FORWARD
    w.errand.fit[tile] |= PICKED_TAG
    if other != NOTHING:
        w.errand.fit[other] |= PARTNER_TAG
        clause.partner = clause.carried = PARTNER_TAG
    if event == MEET:
        # A test's side is the way from the tile to the other thing, and a clause's is the way back.
        clause.subject, clause.partner = PARTNER_TAG, PICKED_TAG
        clause.sides = (clause.sides << 2 | clause.sides >> 2) & ALL_SIDES
    return run_errand(w)
