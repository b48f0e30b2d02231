"""The transition function. The search, the monitor, the tracker, the guard and the drawing all call it.

An action causes events on tiles. For each event the first rule whose conditions hold fires, which runs its
instructions: the primitive effects of `fogplan_core.world.effects`. This module knows no effect itself.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.actions import COMPASS, DONE, DROP, FORWARD, PICKUP, RIGHT
from fogplan_core.world.effects import run_instruction
from fogplan_core.world.effects.move import find_landing
from fogplan_core.world.grid import AVOID, NO_ENTRY, NOWHERE, TILE, Grid, ahead, front_of, index_of, traits_of
from fogplan_core.world.tables import (
    ADMITS,
    ANY,
    BUMP,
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
    PLACED,
    PUSHES,
    SLIDES,
    SOMETHING,
    STEP,
    TOGGLE_IT,
    TURN,
    WALKABLE,
    WINS,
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
    if action >= COMPASS:
        begin_transition(grid, transition, transition.before, transition.before.pose & ~3 | action - COMPASS)
        action = FORWARD
    transition.action, pose = action, transition.before.pose
    if action == FORWARD:
        _step_forward(world, grid, transition)
    elif action <= RIGHT:
        _trigger(world, grid, transition, TURN, pose >> 2, pose & 3)
        transition.after.pose = pose & ~3 | (transition.after.pose + (1 if action == RIGHT else -1)) & 3
    elif action != DONE:
        _interact(
            world, grid, transition, LIFT if action == PICKUP else DROP_ON if action == DROP else TOGGLE_IT
        )
    if transition.steps_left or transition.jump_from != NOWHERE:
        _move_agent(world, grid, transition, False)


@kernel
def _step_forward(world: Tables, grid: Grid, transition: Transition) -> None:
    transition.steps_left = 1
    _trigger(world, grid, transition, STEP, transition.before.pose >> 2, transition.step_heading)
    _move_agent(world, grid, transition, True)
    if world.events >> NEAR & 1 and transition.flags & (INTO_FOG | BLOCKED) != INTO_FOG:
        for side in range(4):
            _trigger(
                world, grid, transition, NEAR, (transition.after.pose >> 2) + ahead(side, grid.height), side
            )


@kernel
def _interact(world: Tables, grid: Grid, transition: Transition, event: int) -> None:
    """Cause an event on the front cell, and then those that follow from putting something down."""
    at, heading = front_of(transition.before.pose, grid.height), transition.before.pose & 3
    _trigger(world, grid, transition, event, at, heading)
    if not transition.flags & DROPS:
        return
    if world.events >> MEET & 1:
        for side in range(4):
            _trigger(world, grid, transition, MEET, at, side)
    # A `near` rule about one side of the agent also applies to what is put down on that side.
    near = _matching_rule(world, grid, transition, NEAR, at, heading)
    if near != NO_RULE and world.rules[near].side != ANY:
        _trigger(world, grid, transition, NEAR, at, heading)


@kernel
def _move_agent(world: Tables, grid: Grid, transition: Transition, may_bump: bool) -> None:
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
    if _admits(world, grid, transition, at, heading):
        transition.steps_left -= 1
        _enter(world, grid, transition, at, heading)
        return
    transition.steps_left = 0
    # A learned stride is planned as stopping at fog, so that the agent goes on testing it.
    if grid.cells[at] & TILE == UNSEEN and (may_bump or transition.flags & (LEARNED | SLIDES) != LEARNED):
        transition.flags |= INTO_FOG
    if may_bump:
        rule = _trigger(world, grid, transition, BUMP, at, heading)
        transition.bumped = rule != NO_RULE
        if (
            transition.bumped
            and world.rules[rule].flags & PUSHES
            and traits_of(world, grid.cells[at]) & WALKABLE
        ):
            # The agent follows what it has pushed, and goes no further.
            _enter(world, grid, transition, at, heading)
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
def _admits(world: Tables, grid: Grid, transition: Transition, at: int, heading: int) -> bool:
    """Whether the agent can step onto a cell: it is walkable, or an `enter` rule lets it in."""
    cell = grid.cells[at]
    if traits_of(world, cell) & WALKABLE:
        return not cell & NO_ENTRY
    return not cell & NO_ENTRY and _matching_rule(world, grid, transition, ENTER, at, heading) != NO_RULE


@kernel
def _enter(world: Tables, grid: Grid, transition: Transition, at: int, heading: int) -> None:
    _arrive(world, grid, transition, at)
    is_deadly = traits_of(world, transition.entered) & DEADLY
    rule = _trigger(world, grid, transition, ENTER, at, heading)
    if is_deadly and (rule == NO_RULE or not world.rules[rule].flags & ADMITS):
        transition.flags |= LOSES


@kernel
def _arrive(world: Tables, grid: Grid, transition: Transition, at: int) -> None:
    """Put the agent on a cell, trigger `leave` on the one that it was on, and note the new one's traits."""
    left = transition.after.pose >> 2
    transition.after.pose = at * 4 + (transition.after.pose & 3)
    if world.events >> LEAVE & 1:
        _trigger(world, grid, transition, LEAVE, left, transition.step_heading)
    cell = transition.entered = grid.cells[at]
    traits = traits_of(world, cell)
    transition.crossed |= cell & AVOID
    transition.cost += world.cost[cell & TILE]
    transition.flags |= (ENDED if traits & ENDS else 0) | (TRESPASSES if traits & FORBIDDEN else 0)


@kernel
def _matching_rule(world: Tables, grid: Grid, transition: Transition, event: int, at: int, side: int) -> int:
    """The first rule for an event on a cell whose conditions hold, or NO_RULE."""
    tile, hand = grid.cells[at] & TILE, transition.after.hand & TILE
    if not world.traits[tile] >> event & 1:
        return NO_RULE
    for index in range(world.first_rule[tile], world.first_rule[tile + 1]):
        rule = world.rules[index]
        if (
            rule.event != event
            or transition.after.counter < rule.count
            or (rule.side != ANY and rule.side != side)
        ):
            continue
        if rule.holding != ANY and rule.holding != hand and (rule.holding != SOMETHING or hand == NOTHING):
            continue
        if rule.flags & PLACED and index_of(grid, rule.x, rule.y) != at:
            continue
        beyond = ANY if rule.beside == ANY else grid.cells[at + ahead(side, grid.height)] & TILE
        if beyond == rule.beside:
            return index
        if beyond == UNSEEN and event != MEET:
            transition.flags |= INTO_FOG
            break
    return NO_RULE


@kernel
def _trigger(world: Tables, grid: Grid, transition: Transition, event: int, at: int, side: int) -> int:
    """Fire the rule for an event on a cell, which lies to `side` of the agent. Returns it, or NO_RULE."""
    index = _matching_rule(world, grid, transition, event, at, side)
    if index != NO_RULE:
        rule = world.rules[index]
        if transition.rule_count < MAX_FIRED_RULES:
            transition.rules[transition.rule_count] = index
            transition.rule_count += 1
        transition.flags |= rule.flags & ~(WINS | LOSES)  # an ending sets those two
        transition.first_open_edit, beyond = transition.edit_count, at + ahead(side, grid.height)
        for position in range(rule.first_instruction, rule.end_instruction):
            run_instruction(world, grid, transition, world.instructions[position], at, beyond)
        transition.first_open_edit = MAX_EDITS
    return index
