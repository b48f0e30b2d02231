"""The transition function. The search, the monitor, the tracker, the guard and the drawing all call it.

An action causes events on tiles. For each event the first rule whose conditions hold fires, which runs its
instructions: the primitive effects of `fogplan_core.world.effects`. This module knows no effect itself.
What happens after the action, by timers, entities and `tick` rules, is in `environment.py`.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, DONE, DROP, FORWARD, OWN, PICKUP, RIGHT
from fogplan_core.world.chance import happens
from fogplan_core.world.effects import run_instruction
from fogplan_core.world.effects.move import find_landing
from fogplan_core.world.grid import AVOID, NO_ENTRY, NOWHERE, TILE, Grid, ahead, front_of, index_of, traits_of
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    BUMP,
    CUED,
    DEADLY,
    DROP_ON,
    DROPS,
    ENDS,
    ENTER,
    FORBIDDEN,
    LEARNED,
    LEAVE,
    LIFT,
    LOSES,
    MEET,
    NEAR,
    NEARBY,
    ON_OWN_CELL,
    OWN_EVENT,
    PLACED,
    PUSHES,
    SLIDES,
    SOMETHING,
    STEP,
    TIMED,
    TOGGLE_IT,
    TURN,
    WALKABLE,
    WINS,
    GroundRule,
    Tables,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_core.world.transition import (
    BLOCKED,
    ENDED,
    INTO_FOG,
    MAX_EDITS,
    MAX_FIRED_RULES,
    TRESPASSES,
    Transition,
    begin_transition,
)

NO_RULE = -1
_LONGEST_MOVE = 512  # cells; belts can form a loop


@kernel
def apply(world: Tables, grid: Grid, transition: Transition, action: int) -> None:
    """Apply an action in a transition that has been begun. It edits the grid, which `undo` restores."""
    if COMPASS <= action < OWN:
        path = transition.draws.path
        begin_transition(grid, transition, transition.before, transition.before.pose & ~3 | action - COMPASS)
        action, transition.draws.path = FORWARD, path
    transition.action, pose = action, transition.before.pose
    if action == FORWARD:
        _step_forward(world, grid, transition)
    elif action <= RIGHT:
        trigger(world, grid, transition, TURN, pose >> 2, pose & 3)
        transition.after.pose = pose & ~3 | (transition.after.pose + (1 if action == RIGHT else -1)) & 3
    elif action != DONE:
        event = LIFT if action == PICKUP else DROP_ON if action == DROP else TOGGLE_IT
        _interact(world, grid, transition, event if action < OWN else OWN_EVENT + action - OWN)
    if transition.steps_left or transition.jump_from != NOWHERE:
        move_agent(world, grid, transition, False)


@kernel
def _step_forward(world: Tables, grid: Grid, transition: Transition) -> None:
    transition.steps_left = 1
    trigger(world, grid, transition, STEP, transition.before.pose >> 2, transition.step_heading)
    move_agent(world, grid, transition, True)
    if world.events >> NEAR & 1 and transition.flags & (INTO_FOG | BLOCKED) != INTO_FOG:
        for side in range(4):
            trigger(
                world, grid, transition, NEAR, (transition.after.pose >> 2) + ahead(side, grid.height), side
            )


@kernel
def _interact(world: Tables, grid: Grid, transition: Transition, event: int) -> None:
    """Cause an event on the front cell, and then those that follow from putting something down."""
    at, heading = front_of(transition.before.pose, grid.height), transition.before.pose & 3
    if world.has_underfoot_rules:
        trigger(world, grid, transition, event + ON_OWN_CELL, transition.before.pose >> 2, heading)
    trigger(world, grid, transition, event, at, heading)
    if not transition.flags & DROPS:
        return
    if world.events >> MEET & 1:
        for side in range(4):
            trigger(world, grid, transition, MEET, at, side)
    # A `near` rule about one side of the agent also applies to what is put down on that side.
    near = _matching_rule(world, grid, transition, NEAR, at, heading)
    if near != NO_RULE and world.rules[near].side != ANY:
        fire(world, grid, transition, near, at, heading)


@kernel
def move_agent(world: Tables, grid: Grid, transition: Transition, may_bump: bool) -> None:
    """Carry out the steps and jumps that are due. The rules that these trigger may ask for more."""
    for moves in range(_LONGEST_MOVE):
        if transition.jump_from != NOWHERE:
            _jump(world, grid, transition)
        elif transition.steps_left and not transition.flags & (ENDED | LOSES | WINS):
            _step(world, grid, transition, may_bump and moves == 0)
        else:
            break
    transition.steps_left, transition.step_heading, transition.jump_from = (
        0,
        transition.after.pose & 3,
        NOWHERE,
    )


@kernel
def _step(world: Tables, grid: Grid, transition: Transition, may_bump: bool) -> None:
    """Move the agent by one cell, or stop it if that cell does not admit it."""
    heading = transition.step_heading
    at = (transition.after.pose >> 2) + ahead(heading, grid.height)
    is_open, admitting = traits_of(world, grid.cells[at]) & WALKABLE != 0, NO_RULE
    if not is_open and not grid.cells[at] & NO_ENTRY:
        admitting = _matching_rule(world, grid, transition, ENTER, at, heading)
    if (is_open and not grid.cells[at] & NO_ENTRY) or admitting != NO_RULE:
        transition.steps_left -= 1
        _enter(world, grid, transition, at, heading, admitting)
        return
    transition.steps_left = 0
    # A learned stride is planned as stopping at fog, so that the agent goes on testing it.
    if grid.cells[at] & TILE == UNSEEN and (may_bump or transition.flags & (LEARNED | SLIDES) != LEARNED):
        transition.flags |= INTO_FOG
    if may_bump:
        rule = trigger(world, grid, transition, BUMP, at, heading)
        transition.bumped = rule != NO_RULE
        if (
            transition.bumped
            and world.rules[rule].flags & PUSHES
            and traits_of(world, grid.cells[at]) & WALKABLE
        ):
            # The agent follows what it has pushed, and goes no further.
            _enter(world, grid, transition, at, heading, NO_RULE)
            transition.steps_left = 0
        else:
            transition.flags |= BLOCKED


@kernel
def _jump(world: Tables, grid: Grid, transition: Transition) -> None:
    """Move the agent to where a jump lands. That triggers no `enter` rule, or it would jump back."""
    landing = find_landing(world, grid, transition)
    transition.jump_from, transition.steps_left = NOWHERE, 0
    if landing != NOWHERE:
        _arrive(world, grid, transition, landing)
        transition.flags |= LOSES if traits_of(world, transition.entered) & DEADLY else 0


@kernel
def _enter(world: Tables, grid: Grid, transition: Transition, at: int, heading: int, rule: int) -> None:
    """Step onto a cell. `rule` is the `enter` rule that lets the agent into a solid one, or else NO_RULE."""
    _arrive(world, grid, transition, at)
    is_deadly = traits_of(world, transition.entered) & DEADLY
    if rule == NO_RULE:
        rule = trigger(world, grid, transition, ENTER, at, heading)
    else:
        fire(world, grid, transition, rule, at, heading)
    if is_deadly and (rule == NO_RULE or not world.rules[rule].flags & ADMITS):
        transition.flags |= LOSES


@kernel
def _arrive(world: Tables, grid: Grid, transition: Transition, at: int) -> None:
    """Put the agent on a cell, trigger `leave` on the one that it was on, and note the new one's traits."""
    left = transition.after.pose >> 2
    transition.after.pose = at * 4 + (transition.after.pose & 3)
    if world.events >> LEAVE & 1:
        trigger(world, grid, transition, LEAVE, left, transition.step_heading)
    cell = transition.entered = grid.cells[at]
    traits = traits_of(world, cell)
    transition.crossed |= cell & AVOID
    transition.cost += world.cost[cell & TILE]
    transition.reward += world.dynamics.reward[cell & TILE]
    transition.flags |= (ENDED if traits & ENDS else 0) | (TRESPASSES if traits & FORBIDDEN else 0)


@kernel
def trigger(world: Tables, grid: Grid, transition: Transition, event: int, at: int, side: int) -> int:
    """Fire the rule for an event on a cell, which lies to `side` of the agent. Returns it, or NO_RULE."""
    index = _matching_rule(world, grid, transition, event, at, side)
    if index != NO_RULE:
        fire(world, grid, transition, index, at, side)
    return index


@kernel
def _matching_rule(world: Tables, grid: Grid, transition: Transition, event: int, at: int, side: int) -> int:
    """The first rule for an event on a cell whose conditions hold and whose share is drawn, or NO_RULE."""
    tile, undrawn = grid.cells[at] & TILE, 1.0
    if event <= LEAVE and not world.traits[tile] >> event & 1:
        return NO_RULE
    for index in range(world.first_rule[tile], world.first_rule[tile + 1]):
        rule = world.rules[index]
        if rule.event != event or not conditions_hold(world, grid, transition, rule, at, side):
            continue
        beyond = ANY if rule.beside == ANY else grid.cells[at + ahead(side, grid.height)] & TILE
        if beyond == rule.beside:
            if rule.chance >= undrawn or happens(transition.draws, rule.chance / undrawn):
                return index
            undrawn -= rule.chance
        elif beyond == UNSEEN and event != MEET:
            transition.flags |= INTO_FOG
            break
    return NO_RULE


@kernel
def conditions_hold(
    world: Tables, grid: Grid, transition: Transition, rule: GroundRule, at: int, side: int
) -> bool:
    """Whether a rule's conditions on the side, the hand, the place and the counters hold."""
    hand = transition.after.hand & TILE
    if rule.side != ANY and rule.side != side:
        return False
    if rule.holding != ANY and rule.holding != hand and (rule.holding != SOMETHING or hand == NOTHING):
        return False
    if rule.flags & PLACED and index_of(grid, rule.x, rule.y) != at:
        return False
    transition.flags |= rule.flags & CUED
    for index in range(rule.first_condition, rule.end_condition):
        condition = world.conditions[index]
        if condition.counter == NEARBY:
            if not _is_nearby(world, grid, transition.after.pose >> 2, condition.low):
                return False
        elif not condition.low <= transition.after.counters[condition.counter] <= condition.high:
            return False
    return True


@kernel
def _is_nearby(world: Tables, grid: Grid, at: int, tile: int) -> bool:
    """Whether the 3 x 3 cells around `at` hold a tile of this one's type."""
    found = False
    for index in range(9):
        cell = grid.cells[at + (index // 3 - 1) * grid.height + index % 3 - 1]
        found |= world.kind[cell & TILE] == world.kind[tile]
    return found


@kernel
def fire(world: Tables, grid: Grid, transition: Transition, index: int, at: int, side: int) -> None:
    """Give a rule the effects that are not delayed."""
    if transition.rule_count < MAX_FIRED_RULES:
        transition.rules[transition.rule_count] = index
        transition.rule_count += 1
    transition.flags |= world.rules[index].flags & ~(WINS | LOSES)  # an ending sets those two
    run_effects(world, grid, transition, index, at, side, False)


@kernel
def run_effects(
    world: Tables, grid: Grid, transition: Transition, index: int, at: int, side: int, delayed: bool
) -> None:
    """Run either a rule's immediate instructions or its delayed ones, and note the timers that it needs."""
    rule, first_edit = world.rules[index], transition.edit_count
    first = rule.first_delayed if delayed else rule.first_instruction
    end = rule.end_instruction if delayed else rule.first_delayed
    transition.first_open_edit, beyond = first_edit, at + ahead(side, grid.height)
    for position in range(first, end):
        run_instruction(world, grid, transition, world.instructions[position], at, beyond)
    transition.first_open_edit = MAX_EDITS
    if rule.flags & TIMED and transition.timed_count < MAX_FIRED_RULES:
        timed = transition.timed[transition.timed_count]
        timed.rule, timed.at, timed.side, timed.is_delayed = index, at, side, end < rule.end_instruction
        timed.first_edit, timed.end_edit = first_edit, transition.edit_count
        transition.timed_count += 1
