"""The base of the survival levels: a layout from a picture, and counters. It shares no planner code."""

from typing import Any, ClassVar

from gymnasium.spaces import Dict, Discrete
from minigrid.core.world_object import Goal, Wall

from fogplan import World
from fogplan_lab.dynamics.level import Level, Prop, next_to
from fogplan_lab.mechanics.course import Cell

_SIZE, _STEP_REWARD = 15, -0.01
# Each kind's letter in a picture, and its colour.
_KINDS = {
    "tree": ("T", "green"),
    "bench": ("B", "yellow"),
    "rock": ("R", "grey"),
    "gem": ("*", "purple"),
    "river": ("~", "blue"),
    "shoot": ("s", "green"),
    "fruit": ("f", "red"),
    "brute": ("Z", "red"),
    "archer": ("A", "purple"),
    "dart": ("-", "grey"),
}
_LOW = "river", "shoot", "fruit", "gem", "brute", "archer", "dart"  # these do not block sight


class _Prop(Prop):
    numbers: ClassVar = {name: number for number, name in enumerate(_KINDS, 80)}


# No prop has a state, so one object serves for every cell of its kind.
THINGS: dict[str, Any] = {
    kind: _Prop(kind, colour, walkable=kind == "dart", is_clear=kind in _LOW)
    for kind, (_, colour) in _KINDS.items()
} | {"empty": None, "wall": Wall(), "goal": Goal()}
_BY_LETTER = {letter: kind for kind, (letter, _) in _KINDS.items()} | {"#": "wall", "G": "goal"}


class PictureLevel(Level):
    """The seed picks one of `pictures`, one of its cells marked `@` as the start, and a heading.

    A win pays 1, a death -1, and every step -0.01. The whole state is the grid, the pose, the `counters`
    that observations show, and `hidden`. A step draws at most one random number, which it compares with 0.5.
    """

    pictures: ClassVar[tuple[str, ...]]  # each with spaces between its rows, and without the outer wall
    own_actions: ClassVar[tuple[str, ...]] = ()
    step_reward = _STEP_REWARD

    def __init__(self, **settings: Any) -> None:
        super().__init__(_SIZE, **settings)
        self.action_names = ("left", "right", "forward", "wait", *self.own_actions)
        self.action_space = Discrete(len(self.action_names))
        if declared := self.description.get("counters"):
            sizes = {name: Discrete(each["max"] + 1) for name, each in declared.items()}
            self.observation_space["counters"] = Dict(list(sizes.items()))

    @property
    def truth(self) -> World:
        tiles = {kind: {"walkable": False, "opaque": kind not in _LOW} for kind in _KINDS}
        for kind, traits in self.description["tiles"].items() if "tiles" in self.description else ():
            tiles[kind] = tiles.get(kind, {}) | traits
        shared = {
            "objective": "return",
            "max_steps": self.max_steps,
            "step_reward": _STEP_REWARD,
            "actions": ("left", "right", "forward", "nothing", *self.own_actions),
            "types": _Prop.numbers,
            "tiles": tiles,
        }
        return World(**self.description | shared)

    def lay_out(self) -> None:
        self.grid.grid = [THINGS["wall"]] * (self.width * self.height)
        starts = []
        for y, row in enumerate(self.dice.choice(self.pictures).split(), 1):
            for x, letter in enumerate(row, 1):
                self.put((x, y), _BY_LETTER.get(letter, "empty"))
                starts += [(x, y)] * (letter == "@")
        self.agent_pos = self.dice.choice(starts)
        declared = self.description.get("counters", {})
        self.counters: dict[str, int] = {name: each.get("start", 0) for name, each in declared.items()}
        self.hidden: dict[str, Any] = {}

    def put(self, cell: Cell, kind: str) -> None:
        self.grid.set(*cell, THINGS[kind])

    def find(self, kind: str) -> Cell | None:
        return next((cell for cell in self.columns() if self.kind_at(cell) == kind), None)

    def act(self, action: int) -> None:
        if action < len(self.action_names) - len(self.own_actions):
            super().act(action)
        else:
            front = next_to(self.agent_pos, self.agent_dir)
            self.perform(self.action_names[action], front, self.kind_at(front))

    def perform(self, action: str, front: Cell, kind: str) -> None:
        """One of `own_actions`, while the agent faces a tile of this kind."""

    def spend(self, **amounts: int) -> bool:
        """Take these amounts from the counters, if they have them all."""
        if has_all := all(self.counters[name] >= amount for name, amount in amounts.items()):
            self.counters = {name: count - amounts.get(name, 0) for name, count in self.counters.items()}
        return has_all

    def is_due(self, period: int) -> bool:
        """Advance the level's one clock. Returns whether a period has just ended."""
        self.hidden["clock"] = (self.hidden.get("clock", 0) + 1) % period
        return not self.hidden["clock"]

    def gen_obs(self) -> Any:
        return super().gen_obs() | ({"counters": dict(self.counters)} if self.counters else {})
