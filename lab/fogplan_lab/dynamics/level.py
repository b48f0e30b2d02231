"""The base of the dynamic levels: a square room and its step. It shares no code with the planner."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from random import Random
from typing import Any, ClassVar

from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal
from minigrid.minigrid_env import MiniGridEnv

from fogplan import World
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT, TOGGLE
from fogplan_lab.mechanics.course import Cell, Thing, kind_of

_KINDS = "coin gem plank button lever gate guard hound bat hare charger tree river cue exit rubble pad"
_VECTORS = [(int(x), int(y)) for x, y in DIR_TO_VEC]
_SMALLEST, _ATTEMPTS = 8, 100


class Prop(Thing):
    """A tile of the dynamic levels' own. Unless `is_clear` says otherwise, a solid one blocks sight."""

    numbers: ClassVar = {name: number for number, name in enumerate(_KINDS.split(), 50)}

    def __init__(self, kind: str, colour: str, walkable: bool = False, is_clear: bool | None = None) -> None:
        super().__init__(kind, colour, walkable)
        self._is_clear = walkable if is_clear is None else is_clear

    def see_behind(self) -> bool:
        return self._is_clear


def types(*names: str) -> dict[str, int]:
    """The `types` of a world file that uses these props."""
    return {name: Prop.numbers[name] for name in names}


def next_to(cell: Cell, heading: int) -> Cell:
    return cell[0] + _VECTORS[heading % 4][0], cell[1] + _VECTORS[heading % 4][1]


def distance(one: Cell, other: Cell) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _around(cells: Iterable[Cell]) -> set[Cell]:
    return {(x + i, y + j) for x, y in cells for i, j in product((-1, 0, 1), repeat=2)}


def _spaced(cells: Iterable[Cell]) -> Iterator[Cell]:
    """Each cell that touches none of those yielded before it."""
    touched: set[Cell] = set()
    for cell in cells:
        if cell not in touched:
            touched |= _around([cell])
            yield cell


class Level(MiniGridEnv):
    """A room of `size` x `size` cells, walls included. A win pays 1 and a death -1.

    A subclass lays the room out, says what `count` counts, and overrides the parts of the step that differ.
    """

    description: ClassVar[dict[str, Any]]  # the keys of its world file
    default_size, default_count = 10, 1
    mission_text, step_reward = "get to the goal", 0.0

    def __init__(self, size: int | None = None, count: int | None = None, **settings: Any) -> None:
        size = self.default_size if size is None else size
        self.count = self.default_count if count is None else count
        if size < _SMALLEST or self.count < 1:
            raise ValueError(f"size is at least {_SMALLEST}, and count at least 1")
        text = self.mission_text
        super().__init__(MissionSpace(lambda: text), grid_size=size, **{"max_steps": 10 * size} | settings)

    @property
    def truth(self) -> World:
        """The description that a user who knows this level would write."""
        limit = {"max_steps": self.max_steps} if self.description.get("objective") == "return" else {}
        return World(**self.description | limit)

    def lay_out(self) -> None:
        """Furnish the room. The agent is in its west column, and may be moved."""
        raise NotImplementedError

    def act(self, action: int) -> None:
        if action in (LEFT, RIGHT):
            self.agent_dir: int = (self.agent_dir + (1 if action == RIGHT else -1)) % 4
        elif action == FORWARD:
            self.walk(self.agent_dir)
        elif action == TOGGLE:
            self.toggle(next_to(self.agent_pos, self.agent_dir))

    def walk(self, heading: int) -> None:
        cell = next_to(self.agent_pos, heading)
        thing = self.grid.get(*cell)
        if thing is None or thing.can_overlap():
            self.agent_pos: Cell = cell
            self.enter(kind_of(thing))

    def enter(self, kind: str) -> None:
        """The agent has stepped onto a tile of this kind."""
        if kind in ("goal", "lava"):
            self.end(won=kind == "goal")

    def toggle(self, cell: Cell) -> None:
        """The agent toggles the cell in front of it."""

    def react(self) -> None:
        """What the world does after the agent's action, unless that ended the episode."""

    def end(self, won: bool) -> None:
        self.won: bool | None = won
        self.paid += 1 if won else -1

    def step(self, action: int) -> Any:
        self.step_count += 1
        self.paid: float = self.step_reward
        self.act(int(action))
        if self.won is None:
            self.react()
        info = {} if self.won is None else {"is_success": self.won}
        return self.gen_obs(), self.paid, self.won is not None, self.step_count >= self.max_steps, info

    def _gen_grid(self, width: int, height: int) -> None:
        self.dice = Random(int(self.np_random.integers(1 << 62)))
        self.grid, self.won = Grid(width, height), None
        self.grid.wall_rect(0, 0, width, height)
        self.agent_pos, self.agent_dir = (1, self.random_row()), self.dice.randrange(4)
        self._kept_clear: set[Cell] = set()
        self.lay_out()

    def kind_at(self, cell: Cell) -> str:
        return kind_of(self.grid.get(*cell))

    def random_row(self) -> int:
        return self.dice.randrange(1, self.height - 1)

    def columns(self, first: int = 1, last: int | None = None) -> list[Cell]:
        """The inner cells from column `first` to `last`, which is by default the easternmost."""
        last = self.width - 2 if last is None else last
        return list(product(range(first, last + 1), range(1, self.height - 1)))

    def put_goal(self) -> None:
        self.put_obj(Goal(), self.width - 2, self.random_row())

    def divide(self, barrier: Any) -> Cell:
        """Put a wall with `barrier` in it across the room, and the goal beyond. Returns its cell."""
        x, y = self.width - 4, self.random_row()
        self.grid.vert_wall(x, 0)
        self.grid.set(x, y, barrier)
        self._kept_clear |= {(x - 1, y), (x + 1, y)}
        self.put_goal()
        return x, y

    def scatter(self, things: Iterable[Any], cells: Iterable[Cell], apart: bool = True) -> list[Cell]:
        """Put each thing on a random empty one of `cells`, and return where.

        Things that are `apart` touch nothing but walls, even diagonally, so they cut off no part of the room.
        """
        things = list(things)
        taken = {cell for cell in self.columns() if self.kind_at(cell) not in ("empty", "wall")}
        barred = {self.agent_pos, *self._kept_clear, *(_around(taken) if apart else ())}
        options = [cell for cell in cells if cell not in barred and self.kind_at(cell) == "empty"]
        for _ in range(_ATTEMPTS):
            self.dice.shuffle(options)
            chosen = list(islice(_spaced(options) if apart else options, len(things)))
            if len(chosen) == len(things):
                for cell, thing in zip(chosen, things, strict=True):
                    self.grid.set(*cell, thing)
                return chosen
        raise ValueError(f"a count of {self.count} does not fit a size of {self.width}")

    def props(self, kind: str, colour: str, walkable: bool = False) -> list[Prop]:
        """`count` props of one kind."""
        return [Prop(kind, colour, walkable) for _ in range(self.count)]


class Gated(Level):
    """A level whose goal lies behind a gate."""

    def lay_out(self) -> None:
        self.gate = self.divide(Prop("gate", "grey"))
        self.west_room = self.columns(last=self.gate[0] - 1)

    def open_gate(self) -> None:
        self.grid.set(*self.gate, None)
