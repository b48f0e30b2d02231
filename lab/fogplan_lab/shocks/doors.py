"""Doors that misbehave."""

from collections import Counter
from typing import Any

from fogplan_core.world.actions import TOGGLE
from fogplan_lab.shocks.base import Env, Shock
from fogplan_lab.truth import Cell, Physics, cell_of, things_in


def would_open(world: Any, action: int) -> bool:
    """Whether MiniGrid's own rules have `action` open a door."""
    door, held = world.grid.get(*world.front_pos), world.carrying
    if action != TOGGLE or door is None or door.type != "door" or door.is_open:
        return False
    return not door.is_locked or (held is not None and (held.type, held.color) == ("key", door.color))


class JammedDoor(Shock):
    """The first `doors` doors that the agent would have opened never open."""

    def __init__(self, env: Env, doors: int = 1) -> None:
        super().__init__(env, doors=doors)
        self._doors = doors

    def begin(self) -> None:
        self._jammed: set[Cell] = set()

    def before(self, action: int) -> int:
        if not would_open(self.world, action):
            return action
        if len(self._jammed) < self._doors:
            self._jammed.add(self.front)
        return self.nothing() if self.front in self._jammed else action

    def record_changes(self, physics: Physics) -> None:
        physics.blocked |= self._jammed


class StiffDoor(Shock):
    """A door opens on toggle number `toggles`."""

    def __init__(self, env: Env, toggles: int = 3) -> None:
        super().__init__(env, toggles=toggles)
        self._toggles = toggles

    def begin(self) -> None:
        self._tries: Counter[Cell] = Counter()

    def before(self, action: int) -> int:
        if not would_open(self.world, action):
            return action
        self._tries[self.front] += 1
        return self.nothing() if self._tries[self.front] % self._toggles else action


class SelfClosingDoor(Shock):
    """A door shuts `delay` steps after it was opened, or as soon after as the doorway is clear."""

    def __init__(self, env: Env, delay: int = 3) -> None:
        super().__init__(env, delay=delay)
        self._delay = delay

    def begin(self) -> None:
        self._shuts_at: dict[Cell, int] = {}

    def before(self, action: int) -> int:
        if action == TOGGLE and self.ahead and self.ahead.type == "door":
            self._shuts_at[self.front] = self.world.step_count + 1 + self._delay
        return action

    def after(self) -> None:
        for cell, step in list(self._shuts_at.items()):
            if step <= self.world.step_count and cell != cell_of(self.world.agent_pos):
                door = self.world.grid.get(*cell)
                self.struck |= door.is_open
                self.shut(door)
                del self._shuts_at[cell]

    def shut(self, door: Any) -> None:
        door.is_open = False


class RelockingDoor(SelfClosingDoor):
    """As SelfClosingDoor, and a door that began locked then locks again."""

    def begin(self) -> None:
        super().begin()
        self._locks = [
            thing for thing in things_in(self.world).values() if getattr(thing, "is_locked", False)
        ]

    def shut(self, door: Any) -> None:
        door.is_open, door.is_locked = False, door in self._locks
