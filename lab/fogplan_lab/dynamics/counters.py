"""Levels with a state that the grid does not show."""

from typing import Any, ClassVar

from gymnasium.spaces import Dict, Discrete
from minigrid.core.world_object import Goal

from fogplan_lab.dynamics.level import Gated, Level, Prop, types
from fogplan_lab.mechanics.course import Cell

_CHARGE, _LONGEST_LEG = 12, 5
_PRICE = 3
_ORDER = ("red", "green", "blue")
_CUES = ("red", "blue")


class Battery(Level):
    """Each step drains a hidden charge of 12. There are `count` chargers on the way to the goal."""

    default_size, default_count = 16, 2
    description: ClassVar = {
        "types": types("charger"),
        "tiles": {"charger": {"walkable": True}},
        "counters": {"charge": {"start": _CHARGE, "max": _CHARGE}},
        "rules": [
            {"on": "enter", "tile": "charger", "sets": {"charge": _CHARGE}},
            {"on": "tick", "adds": {"charge": -1}},
            {"on": "tick", "below": {"charge": 1}, "ends": "lost"},
        ],
    }

    def lay_out(self) -> None:
        leg, y = (self.width - 3) / (self.count + 1), self.agent_pos[1]
        if not 1 <= leg <= _LONGEST_LEG:
            raise ValueError(f"the chargers must be 1 to {_LONGEST_LEG} columns apart; change count or size")
        for index, thing in enumerate([*self.props("charger", "yellow", walkable=True), Goal()], 1):
            y = min(max(y + self.dice.randint(-2, 2), 1), self.height - 2)
            self.put_obj(thing, 1 + round(index * leg), y)
        self.agent_dir, self.charge = 0, _CHARGE

    def enter(self, kind: str) -> None:
        super().enter(kind)
        if kind == "charger":
            self.charge = _CHARGE

    def react(self) -> None:
        self.charge -= 1
        if self.charge < 1:
            self.end(won=False)


class Inventory(Level):
    """Bridging the river takes three wood, and each of `count` trees gives one.

    The agent starts with a random amount, which `obs["counters"]` shows.
    """

    default_count = 3
    description: ClassVar = {
        "types": types("tree", "river"),
        "counters": {"wood": {}},
        "rules": [
            {"on": "toggle", "tile": "tree", "becomes": "empty", "adds": {"wood": 1}},
            {
                "on": "toggle",
                "tile": "river",
                "count": {"wood": _PRICE},
                "adds": {"wood": -_PRICE},
                "becomes": "empty",
            },
        ],
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        shown = Dict({"wood": Discrete(_PRICE + self.count + 1)})
        self.observation_space: Dict = Dict({**self.observation_space.spaces, "counters": shown})

    def lay_out(self) -> None:
        x, _ = self.divide(Prop("river", "blue"))
        self.scatter(self.props("tree", "green"), self.columns(last=x - 1))
        self.wood = self.dice.randint(max(_PRICE - self.count, 0), _PRICE)

    def toggle(self, cell: Cell) -> None:
        change = {"tree": 1, "river": -_PRICE}.get(self.kind_at(cell))
        if change and self.wood + change >= 0:
            self.wood += change
            self.grid.set(*cell, None)

    def gen_obs(self) -> Any:
        return super().gen_obs() | {"counters": {"wood": self.wood}}


class Buttons(Gated):
    """Red, green and then blue opens the gate. A wrong button, such as the `count` grey ones, starts over."""

    description: ClassVar = {
        "types": types("button", "gate"),
        "counters": {"pressed": {}},
        "rules": [
            {"on": "toggle", "tile": "red button", "sets": {"pressed": 1}},
            {"on": "toggle", "tile": "green button", "count": {"pressed": 1}, "sets": {"pressed": 2}},
            {
                "on": "toggle",
                "tile": "blue button",
                "count": {"pressed": 2},
                "every": "gate",
                "turns_into": "empty",
            },
            {"on": "toggle", "tile": "button", "sets": {"pressed": 0}},
        ],
    }

    def lay_out(self) -> None:
        super().lay_out()
        buttons = [Prop("button", colour) for colour in _ORDER]
        self.scatter([*buttons, *self.props("button", "grey")], self.west_room)
        self.pressed = 0

    def toggle(self, cell: Cell) -> None:
        if self.kind_at(cell) != "button":
            return
        colour = self.grid.get(*cell).color
        if colour not in _ORDER[: self.pressed + 1]:
            self.pressed = 0
        elif colour == _ORDER[-1]:
            self.open_gate()
        else:
            self.pressed = _ORDER.index(colour) + 1


class Switch(Gated):
    """The red button unlocks the gate, and nothing shows it. The `count` grey buttons do nothing."""

    description: ClassVar = {
        "types": types("button", "gate"),
        "counters": {"unlocked": {"max": 1}},
        "rules": [
            {"on": "toggle", "tile": "red button", "sets": {"unlocked": 1}},
            {"on": "toggle", "tile": "gate", "count": {"unlocked": 1}, "becomes": "empty"},
        ],
    }

    def lay_out(self) -> None:
        super().lay_out()
        (self._switch,) = self.scatter([Prop("button", "red")], self.west_room)
        self.scatter(self.props("button", "grey"), self.west_room)
        self._is_unlocked = False

    def toggle(self, cell: Cell) -> None:
        self._is_unlocked |= cell == self._switch
        if cell == self.gate and self._is_unlocked:
            self.open_gate()


class Cue(Level):
    """Of two exits, the one with the colour of the `count` cues in the next room pays 1, and the other -1."""

    mission_text = ""
    description: ClassVar = {
        "objective": "return",
        "types": types("cue", "exit"),
        "counters": {f"saw_{colour}": {} for colour in _CUES},
        "rules": [
            *({"on": "see", "tile": f"{colour} cue", "sets": {f"saw_{colour}": 1}} for colour in _CUES),
            *(
                {
                    "on": "enter",
                    "tile": f"{each} exit",
                    "count": {f"saw_{each}": 1},
                    "reward": 1,
                    "ends": "won",
                }
                for each in _CUES
            ),
            {"on": "enter", "tile": "exit", "reward": -1, "ends": "lost"},
        ],
    }

    def lay_out(self) -> None:
        x, self._colour = self.width // 2, self.dice.choice(_CUES)
        self.grid.vert_wall(x, 0)
        self.grid.set(x, self.random_row(), None)
        exits = (Prop("exit", colour, walkable=True, is_clear=False) for colour in _CUES)
        self.scatter(exits, self.columns(last=x - 2))
        self.scatter(self.props("cue", self._colour), self.columns(self.width - 2))

    def enter(self, kind: str) -> None:
        if kind == "exit":
            self.end(won=self.grid.get(*self.agent_pos).color == self._colour)
