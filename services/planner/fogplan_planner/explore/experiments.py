"""Experiments: plans that cause an untried event, the cheapest and most reversible first."""

from fogplan_core.belief.parts import MAKE, OUT_OF_REACH
from fogplan_core.belief.records import Memory, TriedEventRecord
from fogplan_core.goal.purpose import TO_EXPERIMENT
from fogplan_core.goal.task import (
    ACTED_ON,
    ANY_ACTION,
    AROUND,
    AUXILIARY_SUBJECT_TAG,
    EMPTY_HANDED,
    MADE,
    PARTNER_TAG,
    PUT,
)
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_TESTS
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.grid import TILE, manhattan
from fogplan_core.world.tables import (
    ANY,
    BUMP,
    DROP_ON,
    ENTER,
    INGREDIENT,
    LIFT,
    MEET,
    NEAR,
    TOGGLE_IT,
    UNDESCRIBED,
)
from fogplan_core.world.tiles import NOTHING, TILE_COUNT
from fogplan_planner.explore.records import Experiments
from fogplan_planner.search.records import ABSENT, UNREACHED, Relaxation
from fogplan_planner.search.solving import (
    ALL_SIDES,
    begin_auxiliary_goal,
    count_instances,
    solve_auxiliary_goal,
)
from fogplan_planner.slot import Slot

# Scopes: whether unknown tiles can be entered; every event on one thing; events with a second thing too.
WALKABILITY, SINGLES, PAIRS = range(3)
# By event: the action that causes it, and steps that stand for how hard it may be to undo.
_ACTIONS = (FORWARD, FORWARD, PICKUP, TOGGLE, DROP, FORWARD, DROP)
_RELUCTANCE = (
    TUNING.enter_penalty,
    TUNING.bump_penalty,
    TUNING.lift_penalty,
    TUNING.toggle_penalty,
    TUNING.drop_penalty,
    0,
    0,
)
_PAIRED = 1 << BUMP | 1 << TOGGLE_IT | 1 << DROP_ON | 1 << MEET
_ALONE = 1 << ENTER | 1 << BUMP | 1 << LIFT | 1 << TOGGLE_IT | 1 << NEAR
_MAX_INGREDIENTS = 96


@kernel
def _entry(event: int, tile: int, other: int) -> int:
    """An experiment as one number, which is its index in `Experiments.tested`."""
    return (event * TILE_COUNT + tile) * TILE_COUNT + other


@kernel
def experiment(experiments: Experiments, slot: Slot, scope: int) -> bool:
    """Plan the cheapest untried experiment within a scope. Returns whether one was found."""
    problem = experiments.problem
    # An unknown goal may be to cause an event on every such tile.
    count = _list_subjects(experiments, slot.now, scope == PAIRS and not slot.setting.task.all_clauses)
    for _ in range(TUNING.experiment_attempts):
        choice = _cheapest(experiments, count, scope)
        if choice == ABSENT or problem.budget <= 0:
            return False
        budget = problem.budget
        if _plan(experiments, choice >> 16, choice >> 8 & TILE, choice & TILE):
            return True
        if problem.budget < budget:
            # A search that fails is dear, so it is not made again in this episode.
            record_tried_event(
                slot, OUT_OF_REACH + (choice >> 16), choice >> 8 & TILE, choice & TILE, ALL_SIDES
            )
        experiments.tested[choice] = ALL_SIDES
    return False


@kernel
def record_tried_event(slot: Slot, event: int, tile: int, other: int, sides: int) -> None:
    """Record in the belief that an event has been caused on a tile from some sides."""
    memory, count, index = slot.now, slot.now.state.tests_count, 0
    while index < count and not _is_about(memory.tests[index], event, tile, other):
        index += 1
    if index == MAX_TESTS:
        return
    test, slot.lists_differ = memory.tests[index], True
    if index == count:
        test.event, test.tile, test.other = event, tile, other
        test.sides, memory.state.tests_count = 0, count + 1
    memory.state.tested += event < OUT_OF_REACH and sides & ~test.sides != 0
    test.sides, test.step = test.sides | sides, memory.state.step


@kernel
def _is_about(test: TriedEventRecord, event: int, tile: int, other: int) -> bool:
    return test.tile == tile and test.event == event and test.other == other


@kernel
def _list_subjects(experiments: Experiments, memory: Memory, exhaust: bool) -> int:
    """List the tiles that are within reach or can be made, and mark what has been tried on them.

    Returns how many there are. With `exhaust`, an event that uses a tile up counts as untried while one is
    left.
    """
    problem = experiments.problem
    count = 0
    for tile in range(problem.world.tile_count):
        experiments.subjects[count] = tile
        count += experiments.relaxation.on_map[tile].pose != ABSENT and (
            problem.world.experiment_mask[tile] != 0
            or experiments.relaxation.held[tile].pose != ABSENT
            or tile == NOTHING
        )
    count_instances(experiments.solver)
    for event in range(MAKE + 1):
        for one in range(count):
            for other in range(count):
                experiments.tested[_entry(event, experiments.subjects[one], experiments.subjects[other])] = 0
    for index in range(memory.state.tests_count):
        test = memory.tests[index]
        if (
            exhaust
            and problem.world.exhaustible[test.tile] >> test.event & 1
            and experiments.solver.instances[test.tile]
        ):
            continue
        experiments.tested[_entry(test.event % OUT_OF_REACH, test.tile, test.other)] |= test.sides
        if test.event == MEET:
            experiments.tested[_entry(MEET, test.other, test.tile)] |= (
                test.sides << 2 | test.sides >> 2
            ) & ALL_SIDES
        elif test.event < OUT_OF_REACH:
            experiments.tested[_entry(test.event, test.tile, NOTHING)] |= test.sides
    return count


@kernel
def _is_worth_trying(experiments: Experiments, event: int, tile: int, other: int) -> bool:
    """Whether an event on a tile, with `other` in hand, is of interest and can be caused."""
    problem = experiments.problem
    if not (problem.world.experiment_mask[tile] & (_ALONE if other == NOTHING else _PAIRED)) >> event & 1:
        return False
    if other != NOTHING and (
        experiments.relaxation.held[other].pose == ABSENT
        or (other == tile and not _may_coexist(experiments, tile, tile))
    ):
        return False
    return problem.world.numbers[_ACTIONS[event]] != ANY or (
        _ACTIONS[event] == FORWARD and not problem.world.usual_moves
    )


@kernel
def _cheapest(experiments: Experiments, count: int, scope: int) -> int:
    """The `_entry` of the untried experiment with the least estimated cost, or ABSENT."""
    choice, least = ABSENT, UNREACHED
    for one in range(count):
        tile = experiments.subjects[one]
        if scope != WALKABILITY or experiments.problem.world.traits[tile] & UNDESCRIBED:
            for two in range(count):
                other = experiments.subjects[two]
                effort = (
                    _effort(experiments.relaxation, tile, other)
                    if other == NOTHING or scope == PAIRS
                    else UNREACHED
                )
                if not (effort >= least):
                    for event in range(BUMP + 1 if scope == WALKABILITY else MEET + 1):
                        entry = _entry(event, tile, other)
                        if (
                            experiments.tested[entry] == ALL_SIDES
                            or effort + _RELUCTANCE[event] >= least
                            or not _is_worth_trying(experiments, event, tile, other)
                        ):
                            continue
                        missing = (
                            tile
                            if not experiments.solver.instances[tile]
                            else other
                            if not experiments.solver.instances[other]
                            else NOTHING
                        )
                        entry = entry if missing == NOTHING else _entry(MAKE, missing, NOTHING)
                        if missing == NOTHING or (
                            experiments.tested[entry] != ALL_SIDES and _may_coexist(experiments, tile, other)
                        ):
                            choice, least = entry, effort + _RELUCTANCE[event]
    return choice


@kernel
def _effort(relaxation: Relaxation, tile: int, other: int) -> int:
    """An estimate of the steps to bring two tiles together, with a penalty for one that has a known use."""
    problem = relaxation.problem
    in_hand = problem.start.hand & TILE
    steps = relaxation.on_map[tile].steps + TUNING.carrying_cost * (tile == in_hand)
    if other == in_hand != NOTHING:
        steps += TUNING.pairing_cost
    elif other != NOTHING:
        steps = relaxation.held[other].steps + manhattan(
            problem.grid.height, max(relaxation.held[other].pose, 0) >> 2, relaxation.on_map[tile].pose >> 2
        )
        steps += TUNING.pairing_cost + TUNING.carrying_cost * (1 + (in_hand != NOTHING))
    known = (problem.world.traits[tile] & INGREDIENT != 0) + (problem.world.traits[other] & INGREDIENT != 0)
    return steps + known * (TUNING.known_use_cost if other != NOTHING else TUNING.known_use_cost // 4)


@kernel
def _may_coexist(experiments: Experiments, tile: int, other: int) -> bool:
    """Whether there are enough ingredients to have both tiles at once, by the relaxed plan's recipes."""
    relaxation = experiments.relaxation
    size, stock = 2, experiments.stock
    for each in range(experiments.problem.world.tile_count):
        stock[each] = experiments.solver.instances[each]
    experiments.ingredients[0], experiments.ingredients[1] = tile, other
    for _ in range(_MAX_INGREDIENTS):
        size -= 1
        needed = experiments.ingredients[size]
        if needed > NOTHING and stock[needed]:
            stock[needed] -= 1
        elif needed > NOTHING and relaxation.achiever[needed] == ABSENT:
            return False
        elif needed > NOTHING:
            rule = experiments.problem.world.rules[relaxation.operators[relaxation.achiever[needed]].rule]
            experiments.ingredients[size], experiments.ingredients[size + 1], size = (
                rule.tile,
                max(rule.beside, rule.holding),
                size + 2,
            )
        if not size:
            return True
    return False


@kernel
def _plan(experiments: Experiments, event: int, tile: int, other: int) -> bool:
    """Search for a plan that makes one experiment."""
    solver = experiments.solver
    if event == MAKE:
        clause = begin_auxiliary_goal(
            experiments.problem, solver.auxiliary_goal, ANY_ACTION, MADE, TO_EXPERIMENT
        )
    else:
        predicate_kind = AROUND if event == NEAR else PUT if event == MEET else ACTED_ON
        clause = begin_auxiliary_goal(
            experiments.problem, solver.auxiliary_goal, 1 << _ACTIONS[event], predicate_kind, TO_EXPERIMENT
        )
        clause.sides = ~experiments.tested[_entry(event, tile, other)] & ALL_SIDES
        clause.flags = EMPTY_HANDED * (event == LIFT)
        solver.auxiliary_goal.steps_count = _ACTIONS[event] == FORWARD
    solver.auxiliary_goal.fit[tile] |= AUXILIARY_SUBJECT_TAG
    if other != NOTHING:
        solver.auxiliary_goal.fit[other] |= PARTNER_TAG
        clause.partner = clause.carried = PARTNER_TAG
    if event == MEET:
        # A test's side is the way from the tile to the other thing, and a clause's is the way back.
        clause.subject, clause.partner = PARTNER_TAG, AUXILIARY_SUBJECT_TAG
        clause.sides = (clause.sides << 2 | clause.sides >> 2) & ALL_SIDES
    return solve_auxiliary_goal(solver)
