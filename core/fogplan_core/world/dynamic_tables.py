"""Writes a world's rewards, chance, time, entities and counters into its tables."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from fogplan_core.limits import MAX_COUNTER, MAX_STEP
from fogplan_core.world import tables as t
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.grounding import Ground, ground_rules
from fogplan_core.world.legend import Legend, converted
from fogplan_core.world.model import World
from fogplan_core.world.names import OBJECT
from fogplan_core.world.rows import CONDITION_KEYS, Counter, Row, Rule, non_default_fields
from fogplan_core.world.tables import Dynamics, Tables
from fogplan_core.world.traits import own_traits

_MOVEMENTS = {
    "patrol": t.PATROL,
    "chase": t.CHASE,
    "flee": t.FLEE,
    "random": t.WANDER,
    True: t.UNKNOWN_MOVEMENT,
}
_MOVING_KEYS = {"stride", "slides", "carries", "offset", "lands_on", "veers", "mirrors"}


def write_dynamics(tables: Tables, legend: Legend, ground: Sequence[Ground]) -> None:
    world, dynamics = legend.world, tables.dynamics
    declared, rules = world.declared, world.declared.rules
    dynamics.maximises_return = declared.objective == "return"
    dynamics.max_steps, dynamics.step_reward = declared.max_steps, declared.step_reward
    _write_counters(dynamics, world)
    chancy = [row for row in ground if row.chance < 1]
    dynamics.is_stochastic = bool(chancy or declared.action_noise)
    dynamics.is_determinisable = (
        not dynamics.maximises_return and not declared.counters and all(map(_is_determinisable, rules))
    )
    tables.is_dynamic = (
        not dynamics.is_determinisable
        or dynamics.is_stochastic
        or any(rule.chance or rule.veers for rule in rules)
        or tables.has_movers
    )
    if not tables.is_dynamic:
        return
    dynamics.has_uniform_chance = all(rule.tile == "anything" for rule in rules if rule.chance) and not any(
        row.source == t.ANY for row in chancy
    )
    for row in chancy:
        dynamics.is_slippery[row.tile] |= bool(row.flags & t.MOVES_AGENT)
    dynamics.has_ticks = any(rule.on == "tick" for rule in rules)
    dynamics.has_cues = any(rule.on == "see" for rule in rules)
    dynamics.cycle = min(math.lcm(*(rule.period or 1 for rule in rules)), MAX_STEP)
    dynamics.delay_states = min(dynamics.cycle * _delay_states(world), declared.max_steps or MAX_STEP)
    dynamics.heading_matters = not {*world.parts.actions} <= {*HEADING_NAMES, "nothing", "done"} or any(
        rule.on in ("tick", "see")
        and (rule.side or rule.beside or _MOVING_KEYS & {*non_default_fields(rule)})
        for rule in rules
    )
    _write_noise(dynamics, world)
    _write_tiles(tables, legend)
    _write_prizes(dynamics, legend, ground)


def cued_counters(world: World) -> set[int]:
    """The counters that a `see` rule changes."""
    return {
        world.names.counters[name]
        for rule in world.declared.rules
        if rule.on == "see"
        for name, _ in (*amounts(rule.sets), *amounts(rule.adds or None))
    }


def _is_determinisable(rule: Rule) -> bool:
    """Whether the classical search can follow the rule, taking each move to go as it most likely does."""
    keys = non_default_fields(rule).keys()
    if rule.on not in t.EVENT_NAMES[: t.TICK] or keys & {"below", "sets", "after", "lasts", "underfoot"}:
        return False
    return not rule.chance or keys <= _MOVING_KEYS | CONDITION_KEYS


def _write_counters(dynamics: Dynamics, world: World) -> None:
    rules, counters = world.declared.rules, (Counter("", max=MAX_COUNTER), *world.declared.counters)
    dynamics.counter_count = len(counters)
    for index, counter in enumerate(counters):
        dynamics.counter_start[index], dynamics.counter_max[index] = counter.start, counter.max
        thresholds = [
            dict(amounts(given)).get(counter.name, 0) for r in rules for given in (r.count, r.below)
        ]
        lowering = [rule for rule in rules if dict(amounts(rule.adds)).get(counter.name, 0) < 0]
        if any(rule.on == "tick" for rule in lowering):
            dynamics.longest_countdown = max(dynamics.longest_countdown, counter.max)
        dynamics.counter_ceiling[index] = (
            counter.max if lowering and any(thresholds) else max([0, *thresholds])
        )


def _delay_states(world: World) -> int:
    """The product of the longest delay and the start of each counter that changes at every step."""
    rules = world.declared.rules
    ticking = {name for rule in rules if rule.on == "tick" for name, _ in amounts(rule.adds)}
    delay = max(((rule.after or 0) + (rule.lasts or 0) for rule in rules), default=0)
    return (delay + 1) * math.prod(each.start + 1 for each in world.declared.counters if each.name in ticking)


def _write_noise(dynamics: Dynamics, world: World) -> None:
    actions, replacement = world.parts.actions, world.declared.noise_action
    numbers = [actions.index(replacement)] if replacement else range(len(actions))
    dynamics.action_noise = world.declared.action_noise
    for number in numbers:
        dynamics.noise[number] = dynamics.action_noise / len(numbers)


def _write_tiles(tables: Tables, legend: Legend) -> None:
    dynamics = tables.dynamics
    for tile in legend.tiles:
        said: Any = legend.traits(tile)
        dynamics.movement[tile] = _MOVEMENTS.get(said.get("moves"), t.STILL)
        dynamics.speed[tile], dynamics.reward[tile] = said.get("speed", 1), said.get("reward", 0)


def _write_prizes(dynamics: Dynamics, legend: Legend, ground: Sequence[Ground]) -> None:
    """Mark the tiles that can pay, and note the most that a prize and an ending do."""
    for tile, reward, ends in _rewards(legend, ground):
        (dynamics.is_ending if ends else dynamics.is_prize)[tile] |= reward > 0
    # The tiles that the description names count too, although the agent may not have seen one yet.
    declared = legend.world.declared
    rows: tuple[Row, ...] = (*declared.tiles, *declared.rules)
    named = (legend.world.names.read(row.tile) for row in rows)
    unseen_tiles = {converted(each, each, each) for each in named if each.kind not in ("", OBJECT)}
    extended = Legend(legend.world, legend.world.parts.tiles, unseen_tiles)
    for _, reward, ends in _rewards(extended, ground_rules(extended, declared.rules)):
        if ends:
            dynamics.best_ending = max(dynamics.best_ending, reward)
        else:
            dynamics.best_prize = max(dynamics.best_prize, reward)


def _rewards(legend: Legend, ground: Sequence[Ground]) -> Iterator[tuple[int, float, bool]]:
    """For each tile and each rule: the tile, what it pays, and whether that ends the episode."""
    on_entry: dict[int, Any] = {tile: legend.traits(tile).get("reward", 0) for tile in legend.tiles}
    for tile, reward in on_entry.items():
        yield tile, reward, bool(own_traits(legend, tile) & (t.ENDS | t.DEADLY))
    for row in ground:
        is_entered = row.event == t.ENTER
        ends = row.flags & (t.WINS | t.LOSES) or (is_entered and own_traits(legend, row.tile) & t.ENDS)
        reward = sum(each.reward for _, each in row.operations) + is_entered * on_entry[row.tile]
        yield row.tile, reward, bool(ends)
