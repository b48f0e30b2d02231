"""Levels with an action that MiniGrid lacks."""

from typing import Any, ClassVar

from gymnasium.spaces import Discrete

from fogplan_lab.dynamics.level import Gated, Level, Prop, next_to, types
from fogplan_lab.mechanics.course import Cell

_ACTIONS = ("left", "right", "forward", "dig")
_DIG_WORKS = 0.5


class Dig(Level):
    """Action 3 clears rubble half of the time. Rubble blocks the way, and `count` more heaps lie about."""

    default_count = 3
    description: ClassVar = {
        "actions": _ACTIONS,
        "types": types("rubble"),
        "rules": [{"on": "dig", "tile": "rubble", "chance": _DIG_WORKS, "becomes": "empty"}],
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.action_space = Discrete(len(_ACTIONS))

    def lay_out(self) -> None:
        x, _ = self.divide(Prop("rubble", "grey"))
        self.scatter(self.props("rubble", "grey"), self.columns(last=x - 1), apart=False)

    def act(self, action: int) -> None:
        front = next_to(self.agent_pos, self.agent_dir)
        if _ACTIONS[action] != "dig":
            super().act(action)
        elif self.kind_at(front) == "rubble" and self.dice.random() < _DIG_WORKS:
            self.grid.set(*front, None)


class Pedal(Gated):
    """A toggle opens the gate while the agent stands on one of `count` pads."""

    description: ClassVar = {
        "types": types("pad", "gate"),
        "tiles": {"pad": {"walkable": True}},
        "rules": [{"on": "toggle", "tile": "pad", "underfoot": True, "every": "gate", "turns_into": "empty"}],
    }

    def lay_out(self) -> None:
        super().lay_out()
        self.scatter(self.props("pad", "blue", walkable=True), self.west_room, apart=False)

    def toggle(self, cell: Cell) -> None:
        if self.kind_at(self.agent_pos) == "pad":
            self.open_gate()
