"""A row of rooms with a goal square in the last. Its mechanics share no code with the planner."""

from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any, ClassVar

from gymnasium.spaces import Discrete
from minigrid.core.constants import COLOR_NAMES, COLOR_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from fogplan import World

Cell = tuple[int, int]
_WIDTH, _HEIGHT = 6, 7  # of a room, with one wall
_KINDS = """curtain lever plate pickaxe rock pebble crate ice belt pad spikes grass ore mould crack token coin
gem mud scree slime"""
NUMBERS = {name: number for number, name in enumerate(_KINDS.split(), 20)}


class Thing(WorldObj):
    """A type that minigrid's own tables never hear of."""

    numbers: ClassVar[dict[str, int]] = NUMBERS

    def __init__(self, kind: str, colour: str, walkable: bool = False, portable: bool = False) -> None:
        super().__init__("ball", colour)
        self.type, self._walkable, self._portable = kind, walkable, portable

    def can_overlap(self) -> bool:
        return self._walkable

    def can_pickup(self) -> bool:
        return self._portable

    def encode(self) -> tuple[int, int, int]:
        return self.numbers[self.type], COLOR_TO_IDX[self.color], 0


def kind_of(thing: Any) -> str:
    return str(getattr(thing, "type", "empty"))


class Room:
    def __init__(self, course: "Course", index: int) -> None:
        self.course, self.dice, self.left = course, course.dice, index * _WIDTH + 1
        self.right = self.left + _WIDTH - 2
        self.gap = self.right + 1, course.dice.randrange(1, _HEIGHT - 1)
        self.colour = course.dice.choice(COLOR_NAMES)

    def put(self, thing: Any, cell: Cell | None = None) -> Cell:
        """By default on a cell that touches no other thing, and keeps the ways in and out clear."""
        cell = cell or self._free_cell()
        self.course.grid.set(*cell, thing)
        return cell

    def _free_cell(self) -> Cell:
        grid, entries = self.course.grid, [room.gap for room in self.course.rooms]
        # What is pushed in through a gap needs two cells to be out of the way.
        taken = {self.course.start, *((x + 2, y) for x, y in entries)}
        inner = product(range(self.left + 1, self.right), range(1, _HEIGHT - 1))
        cells = [cell for cell in inner if cell not in taken and not grid.get(*cell)]
        around = list(product((-1, 0, 1), repeat=2))
        alone = [
            (x, y)
            for x, y in cells
            if all(kind_of(grid.get(x + i, y + j)) in ("empty", "wall") for i, j in around)
        ]
        return self.dice.choice(alone or cells)

    def other_colour(self) -> str:
        return str(self.dice.choice([colour for colour in COLOR_NAMES if colour != self.colour]))


class Mechanic:
    truth: ClassVar[dict[str, Any]] = {}
    mission = "get to the goal"
    has_goal_square = True

    def build(self, room: Room) -> None:
        """Furnish the room, and its gap in the east wall."""

    def before(self, course: "Course", action: int) -> int:
        return action

    def after(self, course: "Course", action: int, moved: bool) -> None:
        """It may set `course.ending` to "won" or "lost"."""


class Course(MiniGridEnv):
    def __init__(self, mechanics: Sequence[Mechanic], solvable: bool = True, **settings: Any) -> None:
        """Unless it is `solvable`, a wall stands in the last room's way in."""
        self.mechanics, self._solvable, self.ending = mechanics, solvable, ""
        self._text = next(
            (each.mission for each in mechanics if each.mission != Mechanic.mission), Mechanic.mission
        )
        size = {
            "width": (len(mechanics) + 1) * _WIDTH + 1,
            "height": _HEIGHT,
            "max_steps": 600 * len(mechanics),
        }
        super().__init__(MissionSpace(lambda: self._text), **size | settings)
        self.action_space = Discrete(len(self.truth.parts.actions))

    @property
    def truth(self) -> World:
        """The description that a user who knows these mechanics would write."""
        keys: dict[str, Any] = {"types": NUMBERS, "tiles": {}, "rules": []}
        for part in (mechanic.truth for mechanic in self.mechanics):
            keys |= part | {
                "tiles": keys["tiles"] | part.get("tiles", {}),
                "rules": keys["rules"] + part.get("rules", []),
            }
        return World(**keys)

    def _gen_grid(self, width: int, height: int) -> None:
        self.dice = Random(int(self.np_random.integers(1 << 62)))
        self.grid, self.ending = Grid(width, height), ""
        self.grid.wall_rect(0, 0, width, height)
        self.start = 1, self.dice.randrange(1, height - 1)
        self.agent_pos, self.agent_dir, self.mission = self.start, self.dice.randrange(4), self._text
        self.rooms = [Room(self, index) for index in range(len(self.mechanics) + 1)]
        for room in self.rooms[:-1]:
            self.grid.vert_wall(room.gap[0], 0)
            self.grid.set(*room.gap, None)
        if all(each.has_goal_square for each in self.mechanics):
            self.rooms[-1].put(Goal(), (width - 2, self.dice.randrange(1, height - 1)))
        for mechanic, room in zip(self.mechanics, self.rooms, strict=False):
            mechanic.build(room)
        if not self._solvable:
            for y in range(height):
                self.grid.set(width - 3, y, Wall())

    @property
    def here(self) -> Cell:
        return int(self.agent_pos[0]), int(self.agent_pos[1])

    @property
    def under(self) -> Any:
        return self.grid.get(*self.here)

    def cell_ahead(self, steps: int = 1) -> Cell:
        return self.here[0] + steps * int(self.dir_vec[0]), self.here[1] + steps * int(self.dir_vec[1])

    @property
    def ahead(self) -> Any:
        return self.grid.get(*self.cell_ahead())

    def is_free(self, cell: Cell) -> bool:
        thing = self.grid.get(*cell)
        return thing is None or bool(thing.can_overlap())

    def all_of(self, kind: str) -> list[Any]:
        return [thing for thing in self.grid.grid if kind_of(thing) == kind]

    def step(self, action: int) -> Any:
        for mechanic in self.mechanics:
            action = mechanic.before(self, int(action))
        start = self.here
        _, _, _, truncated, info = super().step(action)
        for mechanic in self.mechanics:
            mechanic.after(self, action, self.here != start)
        ending = self.ending or {"goal": "won", "lava": "lost"}.get(kind_of(self.under), "")
        return self.gen_obs(), self._reward() * (ending == "won"), bool(ending), truncated, info
