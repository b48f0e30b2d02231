"""Levels with a gate that opens for a while, or after a while."""

from typing import ClassVar

from fogplan_lab.dynamics.level import Gated, Prop, distance, types
from fogplan_lab.mechanics.course import Cell

_LASTS, _AFTER = 8, 15
_OPENS = {"on": "toggle", "every": "gate", "turns_into": "empty"}


class Gate(Gated):
    """Each of `count` buttons opens the gate for eight steps. One is near enough; the others may not be."""

    default_count = 2
    description: ClassVar = {
        "types": types("button", "gate"),
        "rules": [_OPENS | {"tile": "button", "lasts": _LASTS}],
    }

    def lay_out(self) -> None:
        super().lay_out()
        near, *others = self.props("button", "red")
        self.scatter([near], (cell for cell in self.west_room if distance(cell, self.gate) <= 4))
        self.scatter(others, self.west_room)
        self._closes_at = 0

    def toggle(self, cell: Cell) -> None:
        if self.kind_at(cell) == "button" and self.kind_at(self.gate) == "gate":
            self.open_gate()
            self._closes_at = self.step_count + _LASTS

    def react(self) -> None:
        if self.step_count >= self._closes_at and self.agent_pos != self.gate:
            self.grid.set(*self.gate, Prop("gate", "grey"))


class Delay(Gated):
    """Each of `count` levers opens the gate 15 steps after it is pulled."""

    description: ClassVar = {
        "types": types("lever", "gate"),
        "rules": [_OPENS | {"tile": "lever", "after": _AFTER}],
    }

    def lay_out(self) -> None:
        super().lay_out()
        self.scatter(self.props("lever", "blue"), self.west_room)
        self._opens_at: int | None = None

    def toggle(self, cell: Cell) -> None:
        if self.kind_at(cell) == "lever" and self._opens_at is None:
            self._opens_at = self.step_count + _AFTER

    def react(self) -> None:
        if self.step_count == self._opens_at:
            self.open_gate()
