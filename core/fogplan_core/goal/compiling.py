"""Compiles a goal, for one compiled world, to the `Task` that kernels read."""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from fogplan_core.goal import task as k
from fogplan_core.goal.algebra import Clause, Description, DoorState, Goal, Noun, Verb, word_for
from fogplan_core.goal.recipes import chain_back
from fogplan_core.goal.task import Task
from fogplan_core.goal.verbs import FORBIDS, MEANINGS
from fogplan_core.record import Bytes
from fogplan_core.world import tables as t
from fogplan_core.world.actions import DONE
from fogplan_core.world.compiling import PERMITS, CompiledWorld
from fogplan_core.world.episode_flags import FLAGS_BY_NAME, SAW_AT_REST
from fogplan_core.world.rows import Risk
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import KIND_NAMES, TILE_COUNT, Tile

_STATES = {None: ("",), DoorState.CLOSED: ("closed", "locked"), DoorState.LOCKED: ("locked",)}
_LANE = 32  # bits of a tile's entry in `fit`
_PREDICATE = struct.Struct(f"{len(k.Predicate.layouts)}i")


def _states_of(state: DoorState | str | None) -> tuple[str, ...]:
    """The states of a tile class that a description's state stands for."""
    return (state,) if isinstance(state, str) else _STATES[state]


def forbidden_by(goal: Goal) -> tuple[tuple[Tile, int], ...]:
    """Each class of tiles that the goal's prohibitions name, with a bit for each forbidden event."""
    classes = []
    for clause in goal.never:
        thing = clause.subject
        # To open is to toggle what is shut, and to close is to toggle what is open.
        states = {Verb.OPEN: _states_of(thing.state or DoorState.CLOSED), Verb.CLOSE: ("open",)}
        for kind in ("floor", "goal") if thing.noun == Noun.TILE else (word_for(thing.noun),):
            for state in (
                states.get(clause.verb, _states_of(thing.state))
                if kind == "door"
                else _states_of(thing.state)
            ):
                classes.append((Tile(kind, word_for(thing.colour), state), FORBIDS[clause.verb]))
    return tuple(classes)


def tiles_fitting(compiled_world: CompiledWorld, thing: Description) -> list[int]:
    """The tiles that fit a description, leaving its place aside."""

    def is_named(number: int, kind: str) -> bool:
        traits = compiled_world.traits[number]
        if thing.noun == Noun.OBJECT:
            return bool(traits & (t.PORTABLE | t.DOORWAY))
        if thing.noun == Noun.TILE:
            return kind in ("floor", "goal") or (kind not in KIND_NAMES and bool(traits & t.WALKABLE))
        return kind == word_for(thing.noun)

    return [
        number
        for number, (kind, colour, state) in compiled_world.legend.tiles.items()
        if is_named(number, kind)
        and word_for(thing.colour) in ("", colour)
        and word_for(thing.unlike) != colour
        and (not thing.state or (state or "state0") in _states_of(thing.state))
    ]


@lru_cache(maxsize=4096)
def _described(compiled_world: CompiledWorld, thing: Description) -> tuple[int, int, int, int]:
    """A description in compiled form.

    That is: the tiles that fit it and those that it must lie next to, each as an integer with 32 bits for
    every tile; its place bits; and a bit for each stock kind that those tiles are most like.
    """
    fit, nearby = (
        sum(1 << _LANE * tile for tile in tiles_fitting(compiled_world, each)) if each else 0
        for each in (thing, thing.by)
    )
    places = (1 << thing.side if thing.side else 0) | k.SAME_THING * thing.same
    places |= k.NEAREST * thing.nearest | k.NEXT_TO * bool(thing.by)
    if thing.room is not None:
        doors = compiled_world.legend.matching(Tile(colour=word_for(thing.room)))
        places |= k.FIRST_ROOM << (
            compiled_world.tables.colour[doors[0]] % k.ROOM_COLOURS if doors else k.ROOM_COLOURS
        )
    return (
        fit,
        nearby,
        places,
        sum({1 << (compiled_world.tables.stock[tile] >> 3) for tile in tiles_fitting(compiled_world, thing)}),
    )


class CompiledGoal:
    """A goal's `Task`, with the facts about it that Python needs."""

    def __init__(self, compiled_world: CompiledWorld, goal: Goal, done_actions: bool) -> None:
        self.goal, self._compiled_world = goal, compiled_world
        self.verbs = frozenset(clause.verb for clause in goal.clauses)
        self.can_say_done = compiled_world.tables.numbers[DONE] != ANY
        self.says_done = (
            any(each.say_done for each in goal.clauses) and self.can_say_done and not done_actions
        )
        blank, self.risks = _blank_task(compiled_world, self.verbs, self.says_done)
        self.task = task = Task.from_buffer_copy(blank)
        task.clause_count, task.all_clauses = len(goal.clauses), (1 << len(goal.clauses)) - 1
        self._fit = self._nearby = 0
        rows: list[bytes] = []
        for stage in goal.stages:
            needs = (1 << len(rows)) - 1
            for clause, group in zip(stage, _groups(stage, len(rows)), strict=True):
                apart = _exclusive_clauses(clause, goal.clauses[: len(rows)], needs, done_actions)
                rows.append(self._predicate(clause, len(rows), needs, apart, group))
        _fill(task.clauses, b"".join(rows))
        _fill(task.fit, self._fit.to_bytes(TILE_COUNT * _LANE // 8, "little"))
        if self._nearby:
            _fill(task.nearby, self._nearby.to_bytes(TILE_COUNT * _LANE // 8, "little"))
        if compiled_world.tables.has_recipes:
            self._mark_recipes()

    def _mark_recipes(self) -> None:
        """Mark the tiles to make or carry for the goal, and the recipes that would waste them."""
        task, compiled_world = self.task, self._compiled_world
        wanted = {tile for tile in compiled_world.traits if task.fit[tile]}
        chain = chain_back(compiled_world, wanted, Verb.WIN in self.verbs)
        self._spoils: Bytes = np.array([row in chain.spoiling for row in compiled_world.ground], np.uint8)
        task.spoils = self._spoils
        for tile in chain.made | chain.carried:
            task.uses[tile] = k.TO_MAKE * (tile in chain.made) | k.TO_CARRY * (tile in chain.carried)
        for tile, sides in chain.clearances.items():
            task.clearance[tile] = sides

    def _predicate(self, clause: Clause, index: int, needs: int, apart: int, group: int) -> bytes:
        """The bytes of one clause's `Predicate`."""
        task, (actions, predicate_kind, purpose, loses, gains, flags) = self.task, MEANINGS[clause.verb]
        subject, partner = 1 << 2 * index, 2 << 2 * index if clause.partner else 0
        task.has_places |= clause.verb == Verb.MATCH
        if clause.verb != Verb.WIN:
            self._tag(clause.subject, 2 * index)
        if clause.partner:
            self._tag(clause.partner, 2 * index + 1)
        if self.says_done:
            actions, flags = 1 << DONE, flags | k.SAYS_DONE
        shut = any(isinstance(each.state, DoorState) for each in (clause.subject, clause.partner) if each)
        flags |= (
            k.DIAGONAL * clause.diagonal
            | k.KEEPS_SHUT * shut
            | k.STAYS_OPEN * (clause.stays_open and not shut)
        )
        fetched = predicate_kind in (k.TAKEN, k.PUT)
        carried, target = (subject, partner) if fetched else (partner, subject)
        task.flags |= flags
        if clause.count != 1:
            task.counted |= subject
        if predicate_kind == k.PASSED:
            task.steps_count = True
        return _PREDICATE.pack(
            actions, predicate_kind, purpose, loses, gains, flags, subject, partner, carried, target,
            needs, apart, group, clause.count, clause.count, 15,
        )  # fmt: skip

    def _tag(self, thing: Description, tag: int) -> None:
        """Give a tag to the tiles that fit a description."""
        fit, nearby, places, self.task.kinds[tag] = _described(self._compiled_world, thing)
        self._fit, self._nearby = self._fit | fit << tag, self._nearby | nearby << tag
        if places:
            self.task.places[tag], self.task.has_places = places, True


@lru_cache(maxsize=4096)
def compile_goal(compiled_world: CompiledWorld, goal: Goal, done_actions: bool = False) -> CompiledGoal:
    return CompiledGoal(compiled_world, goal, done_actions)


def _fill(array: Any, data: bytes) -> None:
    memoryview(array).cast("B")[: len(data)] = data


def _groups(stage: tuple[Clause, ...], first: int) -> list[int]:
    """For each clause, the bits of its alternatives."""
    groups: list[int] = []
    for index, clause in enumerate(stage, first):
        joined = 1 << index | (groups[-1] if clause.instead else 0)
        groups = [joined if group & joined else group for group in groups] + [joined]
    return groups


def _exclusive_clauses(clause: Clause, earlier: tuple[Clause, ...], needs: int, done_actions: bool) -> int:
    """A bit for each earlier clause that cannot be met by the same action as this one.

    A clause that is said twice must be done twice, and BabyAI checks a "put" only once it is due.
    """
    bits = needs * (done_actions or clause.verb == Verb.PLACE)
    for index, other in enumerate(earlier):
        bits |= (other.verb == clause.verb and (needs >> index & 1 or other == clause)) << index
    return bits


@lru_cache(maxsize=1024)
def _blank_task(
    compiled_world: CompiledWorld, verbs: frozenset[Verb], says_done: bool
) -> tuple[bytes, list[Risk]]:
    """The bytes of a task that has no clause yet, and the world's risks that apply to a goal with these
    verbs.
    """
    kinds = {word_for(verb) for verb in verbs} | {
        "say done" * says_done,
        "only open" * (verbs == {Verb.OPEN}),
    }
    task, order = Task(), (t.LIFTING, t.TOGGLING, t.OPENING)
    risks = [risk for risk in compiled_world.world.parts.risks if not risk.goals or kinds & set(risk.goals)]
    for risk in risks:
        until = sum(FLAGS_BY_NAME[sign] for sign in set(risk.until))
        if risk.withholds == "haste":
            task.assumes_movers, task.flags_ruling_out_movers = (
                True,
                task.flags_ruling_out_movers | until | SAW_AT_REST,
            )
        elif risk.withholds == "lift before open":
            order = t.TOGGLING, t.OPENING, t.LIFTING
        else:
            task.risks[task.risk_count] = k.RiskRecord(PERMITS[risk.withholds], until)
            task.risk_count += 1
    _fill(task.order, bytes(order))
    return bytes(task), risks
