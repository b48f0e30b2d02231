"""What only the simulator knows: whether an episode can still be won."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from minigrid.envs.babyai.core import verifier
from minigrid.minigrid_env import MiniGridEnv

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Description, Noun, Verb
from fogplan_core.goal.algebra import word_for
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_planner.mission import compile_mission

Cell = tuple[int, int]


@dataclass
class Physics:
    """Where a world departs from MiniGrid's rules, as far as reaching things goes."""

    blocked: set[Cell] = field(default_factory=set)  # never entered or opened
    stuck: list[Any] = field(default_factory=list)  # never lifted
    key_colours: dict[str, str] = field(default_factory=dict)  # by a lock's colour
    keys_per_lock: int = 1
    lava_kills: bool = True
    stride: int = 1  # cells that a step forward covers
    irregular_moves: bool = False  # a step may end elsewhere than its stride says, or the target may move


def neighbours(cell: Cell) -> tuple[Cell, ...]:
    x, y = cell
    return (x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)


def cell_of(position: Any) -> Cell:
    return int(position[0]), int(position[1])


def things_in(world: Any) -> dict[Cell, Any]:
    """Everything on the grid but its walls."""
    cells = enumerate(world.grid.grid)
    return {
        (i % world.width, i // world.width): thing for i, thing in cells if thing and thing.type != "wall"
    }


def physics_of(env: Any) -> Physics:
    """The rules that the shocks around `env` have bent so far."""
    physics = Physics()
    while env is not env.unwrapped:
        if hasattr(type(env), "record_changes"):
            env.record_changes(physics)
        physics.irregular_moves |= isinstance(env, gym.ActionWrapper)
        env = env.env
    return physics


def within_reach(world: Any, physics: Physics) -> tuple[set[Cell], list[Any]]:
    """The cells that can be faced and the things that can be had, if objects were never in the way."""
    start = cell_of(world.agent_pos)
    faced, entered, waiting = {start}, set(), [start]
    had = [world.carrying] if world.carrying else []
    had += [thing.contains for thing in had if thing.contains]
    locks: list[Cell] = []
    while waiting:
        entered.add(cell := waiting.pop())
        for x, y in neighbours(cell):
            if (x, y) in faced or not (0 <= x < world.width and 0 <= y < world.height):
                continue
            faced.add((x, y))
            thing = world.grid.get(x, y)
            if (x, y) in physics.blocked:
                continue
            if thing is None:
                waiting.append((x, y))
            elif thing.type == "door" and thing.is_locked:
                locks.append((x, y))
            elif thing.type == "box" or (thing.can_pickup() and thing not in physics.stuck):
                had += [each for each in (thing, thing.contains) if each and each not in physics.stuck]
                waiting.append((x, y))
            elif thing.type == "door" or (
                thing.can_overlap() and not (physics.lava_kills and thing.type == "lava")
            ):
                had.append(thing)
                if thing.type != "goal":
                    waiting.append((x, y))
        if not waiting:
            keys = Counter(thing.color for thing in had if thing.type == "key")
            for lock in locks:
                door = world.grid.get(*lock)
                fitting = keys[physics.key_colours.get(door.color, door.color)]
                if lock not in entered and fitting >= physics.keys_per_lock:
                    had.append(door)
                    waiting.append(lock)
    return faced, had


def within_stride(world: Any, physics: Physics) -> tuple[set[Cell], list[Any]] | None:
    """`within_reach` for a long stride, which passes over cells and so cannot turn on them.

    None if the agent can get at a door or an object, with which it might stop a stride anywhere.
    """
    start = cell_of(world.agent_pos)
    faced, stops, waiting, had = {start}, {start}, [start], []
    while waiting:
        x, y = waiting.pop()
        for dx, dy in neighbours((0, 0)):
            stop, ground = (x, y), None
            for _ in range(physics.stride):
                cell = stop[0] + dx, stop[1] + dy
                if not (0 <= cell[0] < world.width and 0 <= cell[1] < world.height):
                    break
                faced.add(cell)
                thing = world.grid.get(*cell)
                if world.carrying or (thing and (thing.type == "door" or thing.can_pickup())):
                    return None
                if thing and not thing.can_overlap():
                    break
                stop, ground = cell, thing and thing.type
                had += [thing] if thing else []
                if ground in ("goal", "lava"):
                    break
            if stop not in stops and ground != "goal" and not (ground == "lava" and physics.lava_kills):
                stops.add(stop)
                waiting.append(stop)
    return faced, had


def is_solvable(env: Any, by_stride: bool = True) -> bool:
    """False only on proof: something that the mission still needs is gone or out of reach.

    Without `by_stride`, the proof takes a step to cover one cell.
    """
    world, physics = env.unwrapped, physics_of(env)
    # Nobody knows here what other simulators and other things do.
    if not isinstance(world, MiniGridEnv) or any(
        each.type not in KIND_NAMES for each in things_in(world).values()
    ):
        return True
    instructions = getattr(world, "instrs", None)
    if isinstance(instructions, verifier.PickupInstr) and instructions.strict:
        physics.stuck += [
            thing for thing in things_in(world).values() if thing not in instructions.desc.obj_set
        ]
    strides = by_stride and physics.stride > 1 and not physics.irregular_moves
    faced, had = (strides and within_stride(world, physics)) or within_reach(world, physics)
    near = had + [thing for cell in faced if (thing := world.grid.get(*cell))]
    if instructions:
        return all(_can_meet(each, faced, had, near) for each in _unmet(instructions))

    try:
        stages = compile_mission(str(world.mission)).stages
    except InvalidInput:
        return True
    match stages:
        case ():
            return False
        # Without a verifier, only a last clause that stands alone is known to be unmet.
        case (*_, (last,)):
            has_subject = any(
                fits(thing, last.subject)
                for thing in (near if last.verb in (Verb.FACE, Verb.NEAR, Verb.TOGGLE) else had)
            )
            return has_subject and (last.beside is None or any(fits(thing, last.beside) for thing in near))
    return True


def fits(thing: Any, description: Description) -> bool:
    """By type and colour; a side is ignored."""
    kinds = ("floor", "goal") if description.noun is Noun.TILE else (word_for(description.noun),)
    is_noun = description.noun is Noun.OBJECT or thing.type in kinds
    return is_noun and word_for(description.colour) in ("", thing.color)


def _unmet(instruction: Any) -> Iterator[Any]:
    if not isinstance(instruction, verifier.SeqInstr):
        yield instruction
        return
    for part, status in (
        (instruction.instr_a, instruction.a_done),
        (instruction.instr_b, instruction.b_done),
    ):
        if status != "success":
            yield from _unmet(part)


def _can_meet(instruction: Any, faced: set[Cell], had: list[Any], near: list[Any]) -> bool:
    def among(description: Any, things: list[Any]) -> bool:
        return any(thing in things for thing in description.obj_set)

    if isinstance(instruction, verifier.PutNextInstr):
        return among(instruction.desc_move, had) and among(instruction.desc_fixed, near)
    if isinstance(instruction, verifier.GoToInstr):
        # The cell of a destroyed box still counts, until the next drop.
        return among(instruction.desc, near) or any(cell in faced for cell in instruction.desc.obj_poss)
    return among(instruction.desc, had)
