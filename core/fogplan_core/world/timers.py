"""Timers: the effects that `after` delays, and the changes that `lasts` undoes."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_TIMERS
from fogplan_core.record import Array, Record
from fogplan_core.world.apply import move_agent, run_effects
from fogplan_core.world.grid import CARRIED, TILE, Grid, traits_of
from fogplan_core.world.tables import MOVES, Tables
from fogplan_core.world.transition import TimedFiring, Transition, edit

RESTORES = 0  # in place of a rule


class Timer(Record):
    steps: int  # actions until it falls due
    at: int
    rule: int  # the rule whose effects are delayed, as `rule_number` counts; or RESTORES
    side: int  # from which that rule fired
    tile: int  # that the rule fired on, or that is restored
    changed_to: int  # a tile is restored only in place of this one


class Timers(Record):
    count: int
    pending: Annotated[Array[Timer], MAX_TIMERS]


@kernel
def rule_number(world: Tables, index: int) -> int:
    """A rule's place from the end of the world's rules, which learned rules, put first, do not change."""
    return world.rule_count - world.rules[index].source


@kernel
def run_timers(world: Tables, grid: Grid, transition: Transition, timers: Timers) -> None:
    """Count one action, and give the timers that fall due their effects."""
    kept = 0
    for index in range(timers.count):
        timer = timers.pending[index]
        timer.steps -= 1
        if timer.steps <= 0 and timer.rule != RESTORES:
            _run_delayed_rule(world, grid, transition, timer)
        elif timer.steps <= 0:
            _restore(world, grid, transition, timer)
        if timer.steps > 0:
            if kept < index:
                assign(timers.pending[kept], timer)
            kept += 1
    timers.count = kept


@kernel
def _run_delayed_rule(world: Tables, grid: Grid, transition: Transition, timer: Timer) -> None:
    for index in range(world.first_rule[timer.tile], world.first_rule[timer.tile + 1]):
        if rule_number(world, index) == timer.rule:
            run_effects(world, grid, transition, index, timer.at, timer.side, True)
            move_agent(world, grid, transition, False)
            return


@kernel
def _restore(world: Tables, grid: Grid, transition: Transition, timer: Timer) -> None:
    """Undo a change to a cell. While the agent or an entity is on it, that waits."""
    cell = grid.cells[timer.at]
    if timer.at == transition.after.pose >> 2 or (
        traits_of(world, cell) & MOVES and cell & TILE != timer.changed_to
    ):
        timer.steps = 1
    elif cell & TILE == timer.changed_to:
        edit(grid, transition, timer.at, cell & ~CARRIED | timer.tile)


@kernel
def set_timers(world: Tables, transition: Transition, timers: Timers) -> None:
    """Add the timers of the rules that have fired in a transition."""
    for index in range(transition.timed_count):
        timed = transition.timed[index]
        rule = world.rules[timed.rule]
        if timed.is_delayed:
            if not _is_pending(world, timers, timed):
                _add(
                    timers,
                    rule.after,
                    timed.at,
                    rule_number(world, timed.rule),
                    timed.side,
                    rule.tile,
                    rule.tile,
                )
        elif rule.lasts:
            for each in range(timed.first_edit, timed.end_edit):
                change = transition.edits[each]
                _add(timers, rule.lasts, change.at, RESTORES, 0, change.was & TILE, change.now & TILE)
    transition.timed_count = 0


@kernel
def _is_pending(world: Tables, timers: Timers, timed: TimedFiring) -> bool:
    """Whether the rule's delay already runs on this cell. It does not start again until that is over."""
    found = False
    for index in range(timers.count):
        timer = timers.pending[index]
        found |= timer.at == timed.at and timer.rule == rule_number(world, timed.rule)
    return found


@kernel
def _add(timers: Timers, steps: int, at: int, rule: int, side: int, tile: int, changed_to: int) -> None:
    if timers.count < MAX_TIMERS:
        timer = timers.pending[timers.count]
        timer.steps, timer.at, timer.rule, timer.side = steps, at, rule, side
        timer.tile, timer.changed_to = tile, changed_to
        timers.count += 1
