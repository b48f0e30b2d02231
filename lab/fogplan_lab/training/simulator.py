"""MiniGrid's rules as a kernel, for levels that have no others. It plays some thirty times as fast.

It also plays sweeps. One episode's length is mostly the luck of where its target lies, so a sweep takes
the target away, and charges what the episode would cost on average over all the places it could be.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.slot import PortSlot, PortSlots
from fogplan_core.goal.task import CLAUSE_BITS
from fogplan_core.inputs import HEIGHT, OFFSET, SKIP, WIDTH, Input
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import inside
from fogplan_core.record import Array, Bytes, Floats, Record, Words, array_of
from fogplan_core.world.actions import DONE
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import TILE, Grid, ahead, traits_of
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import OPAQUE, Tables
from fogplan_core.world.tiles import (
    COLOUR_COUNT,
    DOORS,
    LOCKED_DOOR,
    NOTHING,
    OPEN_DOOR,
    SHUT_DOOR,
    WALL,
    Tiles,
)
from fogplan_core.world.transition import Transition, begin_transition
from fogplan_core.world.visibility import flood_row
from fogplan_lab.training.games import Games, Play
from fogplan_lab.training.layouts import Layout
from fogplan_planner.mission import compile_mission
from fogplan_ranker.atlas.mixture import DOOR
from fogplan_ranker.atlas.mixture import WALL as WALLED

_SIGHT = 7
_IMAGE_BYTES = 3 * _SIGHT * _SIGHT
_NEGLIGIBLE = 0.02
_KINDS = np.arange(TILE + 1) >> 3
_CODES = np.column_stack(
    [
        np.where(DOORS >> _KINDS & 1, OPEN_DOOR, _KINDS),
        np.arange(TILE + 1) & 7,
        (_KINDS == SHUT_DOOR) + 2 * (_KINDS == LOCKED_DOOR),
    ]
).astype(np.uint8)


class Game(Record):
    state: int
    hand: int
    steps_left: int
    copies: int  # of the target, in a sweep
    place_count: int
    unseen_places: int
    grid: Grid
    places: Bytes  # by cell: the target could be there, and it has not been seen


def can_sweep(layout: Layout) -> bool:
    """Locks, places and further clauses make what is wanted depend on what has been found."""
    first, *others = compile_mission(layout.mission).clauses
    is_door = (layout.truth.classes[layout.wanted > 0] == DOOR).any()
    is_plain = not (
        others or first.partner or first.subject.has_place or (is_door and first.subject.colour is None)
    )
    return is_plain and bool(layout.wanted.any()) and not (layout.tiles >> 3 == LOCKED_DOOR).any()


def _without_target(layout: Layout) -> tuple[Tiles, NDArray[np.bool_]]:
    """And the places where it could be."""
    targets, doors = layout.wanted > 0, layout.truth.classes == DOOR
    if not doors[targets].all():
        return np.where(targets & ~doors, NOTHING, _recoloured(layout.tiles, targets & doors)), (
            layout.truth.classes != WALLED
        ) & ~doors
    return _recoloured(layout.tiles, targets), doors


def _recoloured(tiles: Tiles, cells: NDArray[np.bool_]) -> Tiles:
    return np.where(cells, tiles & 0xF8 | ((tiles & 7) + 1) % COLOUR_COUNT, tiles)


class Simulated(Games):
    is_monitored = False

    def __init__(self, plays: Sequence[Play]) -> None:
        super().__init__(len(plays))
        self._world, self._transition, self._kept = (
            compiled_world_of(Belief()).tables,
            Transition(),
            list[object](),
        )
        self._games = array_of(Game, [self._game(play) for play in plays])
        self._images = np.zeros(len(plays) * _IMAGE_BYTES, np.uint8)
        self.inputs[:, OFFSET], self.inputs[:, [WIDTH, HEIGHT]] = np.arange(len(plays)) * _IMAGE_BYTES, _SIGHT
        self.copies[:] = [game.copies for game in self._games]
        _show_all(self._world, self._games, self.inputs, self._images, _CODES, self.spent, self.unfound)
        self.spent[:], self.images = 0, self._images.tobytes()

    def _game(self, play: Play) -> Game:
        layout = play.layout
        assert layout
        tiles, places = _without_target(layout) if play.sweep else (layout.tiles, layout.wanted < 0)
        # With walls all round as deep as a view, no cell of one needs a bounds check.
        cells = np.full([side + 2 * _SIGHT for side in tiles.shape], WALL << 3, np.int64)
        marks = np.zeros(cells.shape, np.uint8)
        cells[_SIGHT:-_SIGHT, _SIGHT:-_SIGHT], marks[_SIGHT:-_SIGHT, _SIGHT:-_SIGHT] = tiles, places
        (i, j, heading), count = layout.start, np.count_nonzero(places)
        state = ((i + _SIGHT) * cells.shape[1] + j + _SIGHT) * 4 + heading
        copies = np.count_nonzero(layout.wanted) * play.sweep
        game = Game(state, NOTHING, layout.max_steps, copies, count, count, Grid(*cells.shape))
        game.grid.cells, game.places = cells.ravel(), marks.ravel()
        self._kept += cells, marks
        self.missions.append(layout.mission)
        return game

    def step(self, batch: Batch, actions: NDArray[np.int64]) -> None:
        _step_all(
            self._world,
            self._transition,
            self._games,
            batch.addresses,
            self.inputs,
            actions,
            self.unfound,
            self.won,
        )
        _show_all(self._world, self._games, self.inputs, self._images, _CODES, self.spent, self.unfound)
        self.images = self._images.tobytes()


@entry
def _step_all(
    world: Tables,
    transition: Transition,
    games: Array[Game],
    slots: PortSlots,
    inputs: Array[Input],
    actions: Words,
    unfound: Floats,
    won: Bytes,
) -> None:
    for index in range(len(games)):
        game, given, state = games[index], inputs[index], slots[index].now.state
        if given.ended == SKIP:
            continue
        # A sweep is over once the planner has to look again at what it has seen.
        is_swept = game.copies > 0 and (
            unfound[index] <= _NEGLIGIBLE or state.stale_before > 0 or not state.plan_header.length
        )
        won[index] = is_swept or actions[index] == DONE or _is_met(slots[index])
        if won[index] or not state.plan_header.length or not game.steps_left:
            given.ended = SKIP
            continue
        transition.before.hand, transition.before.counters[TALLY] = game.hand, 0
        begin_transition(game.grid, transition, transition.before, game.state)
        apply(world, game.grid, transition, actions[index])
        game.state, game.hand, game.steps_left = (
            transition.after.pose,
            transition.after.hand,
            game.steps_left - 1,
        )


@kernel
def _is_met(slot: PortSlot) -> bool:
    return slot.now.state.progress & CLAUSE_BITS == slot.setting.task.all_clauses


@entry
def _show_all(
    world: Tables,
    games: Array[Game],
    inputs: Array[Input],
    images: Bytes,
    codes: Bytes,
    spent: Floats,
    unfound: Floats,
) -> None:
    for index in range(len(games)):
        game, given = games[index], inputs[index]
        if given.ended == SKIP:
            continue
        given.direction = game.state & 3
        steps_on = _show(world, game, inside(images, given.offset, images), codes)
        left = (game.unseen_places / max(game.place_count, 1)) ** game.copies
        spent[index] += unfound[index] + (unfound[index] - left) * steps_on
        unfound[index] = left


@kernel
def _show(world: Tables, game: Game, image: Bytes, codes: Bytes) -> float:
    """Draws the view. Returns the mean steps to the places that it shows for the first time."""
    cells, middle, full = game.grid.cells, _SIGHT // 2, (1 << _SIGHT) - 1
    forward, right = ahead(game.state & 3, game.grid.height), ahead((game.state + 1) & 3, game.grid.height)
    lit, found, steps = 1 << middle, 0, 0
    for depth in range(_SIGHT):
        first, clear = (game.state >> 2) + depth * forward - middle * right, 0
        for column in range(_SIGHT):
            clear |= (traits_of(world, cells[first + column * right]) & OPAQUE == 0) << column
        shown, lit = flood_row(lit, clear, full)
        for column in range(_SIGHT):
            at, pixel = first + column * right, 3 * (column * _SIGHT + _SIGHT - 1 - depth)
            tile = (game.hand if depth == 0 and column == middle else cells[at]) & TILE * (
                shown >> column & 1
            )
            for channel in range(3):
                image[pixel + channel] = codes[3 * tile + channel]
            if tile and game.places[at]:
                game.places[at], found = False, found + 1
                steps += depth + abs(column - middle) + (column != middle)
    game.unseen_places -= found
    return steps / max(found, 1)
