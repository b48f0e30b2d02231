"""Keys and locks that misbehave."""

from collections import Counter, defaultdict
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import Key

from fogplan_core.world.actions import TOGGLE
from fogplan_lab.shocks.base import Env, Shock
from fogplan_lab.shocks.doors import would_open
from fogplan_lab.truth import Cell, Physics, cell_of, neighbours, things_in


class _LockShock(Shock):
    def unlocks(self, action: int) -> bool:
        return would_open(self.world, action) and self.ahead.is_locked

    def locks(self) -> Counter[str]:
        things = things_in(self.world).values()
        return Counter(thing.color for thing in things if thing.type == "door" and thing.is_locked)

    def swappable_locks(self) -> Counter[str]:
        """The locks, or none if the agent starts in a corridor, where one key cannot be got past another."""
        start = cell_of(self.world.agent_pos)
        free = {start, *self.free_cells(start)}
        has_room = any(len(free.intersection(neighbours(cell))) > 2 for cell in free)
        return self.locks() if has_room else Counter()

    def supply(self, colour: str, count: int) -> None:
        """Add keys near the start, clear of doors and objects if possible, until `count` are to be had."""
        things = things_in(self.world)
        keys = [thing.contains or thing for thing in things.values()]
        for _ in range(count - sum((key.type, key.color) == ("key", colour) for key in keys)):
            free = self.free_cells(cell_of(self.world.agent_pos))
            clear = [cell for cell in free if things.keys().isdisjoint(neighbours(cell))]
            if free:
                cell = self.choose(clear or free)
                things[cell] = Key(colour)
                self.world.put_obj(things[cell], *cell)


class FragileKey(_LockShock):
    """A key breaks as it unlocks a door, which leaves the hand empty."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def before(self, action: int) -> int:
        if self.unlocks(action):
            self.ahead.is_locked, self.world.carrying, self.struck = False, None, True
        return action


class UsedUpKey(FragileKey):
    """As FragileKey, with keys added so that there is one for each lock."""

    def begin(self) -> None:
        for colour, count in self.locks().items():
            self.supply(colour, count)


class OtherKey(_LockShock):
    """Locks of one colour take keys of one other colour. Such a key is added if there is none."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def begin(self) -> None:
        # A key that opens nothing else is added within reach; one that exists may lie behind its own lock.
        things = [thing.contains or thing for thing in things_in(self.world).values()]
        taken = {thing.color for thing in things if thing.type == "key"}
        self._key_colours: dict[str, str] = {}
        for lock in self.swappable_locks():
            others = [colour for colour in COLOR_NAMES if colour != lock]
            self._key_colours[lock] = self.choose(
                [colour for colour in others if colour not in taken] or others
            )
            self.supply(self._key_colours[lock], 1)

    def before(self, action: int) -> int:
        door, held = self.ahead, self.world.carrying
        if (
            action == TOGGLE
            and door
            and door.type == "door"
            and door.is_locked
            and held
            and held.type == "key"
        ):
            if held.color == self._key_colours.get(door.color, door.color):
                door.is_locked, self.struck = False, held.color != door.color
            elif held.color == door.color:
                return self.nothing()
        return action

    def record_changes(self, physics: Physics) -> None:
        physics.key_colours.update(self._key_colours)


class TwoKeys(_LockShock):
    """A lock opens once two different keys of its colour have been tried in it. The second is added."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def begin(self) -> None:
        self._tried: defaultdict[Cell, set[Any]] = defaultdict(set)
        self._keys_per_lock = 2 if self.swappable_locks() else 1
        for colour in self.swappable_locks():
            self.supply(colour, 2)

    def before(self, action: int) -> int:
        if not self.unlocks(action):
            return action
        self._tried[self.front].add(self.world.carrying)
        return self.nothing() if len(self._tried[self.front]) < self._keys_per_lock else action

    def record_changes(self, physics: Physics) -> None:
        physics.keys_per_lock = self._keys_per_lock
