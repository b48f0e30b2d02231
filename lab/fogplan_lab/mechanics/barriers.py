"""Things that shut the way to the next room."""

from typing import Any, ClassVar

from minigrid.core.world_object import Door, Floor, Key

from fogplan_core.world.actions import DONE, DROP, FORWARD, TOGGLE
from fogplan_lab.mechanics.course import Course, Mechanic, Room, Thing, kind_of

_BY_HAND = {"on": "toggle", "tile": "closed door"}


class Shutter(Door):
    def toggle(self, env: Any, pos: Any) -> bool:
        return False


def _open_shutters(course: Course, colour: str | None = None) -> None:
    for door in course.all_of("door"):
        door.is_open |= isinstance(door, Shutter) and colour in (None, door.color)


class Curtain(Mechanic):
    truth: ClassVar = {"rules": [{"on": "toggle", "tile": "curtain", "becomes": "empty"}]}

    def build(self, room: Room) -> None:
        room.put(Thing("curtain", room.colour), room.gap)

    def after(self, course: Course, action: int, moved: bool) -> None:
        if action == TOGGLE and kind_of(course.ahead) == "curtain":
            course.grid.set(*course.cell_ahead(), None)


class Lever(Mechanic):
    """Of two levers, the one of the shutter's colour opens it."""

    truth: ClassVar = {
        "rules": [
            {"on": "toggle", "tile": "lever", "every": "same closed door", "turns_into": "open door"},
            _BY_HAND,
        ]
    }

    def build(self, room: Room) -> None:
        room.put(Shutter(room.colour), room.gap)
        for colour in (room.colour, room.other_colour()):
            room.put(Thing("lever", colour))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if action == TOGGLE and kind_of(course.ahead) == "lever":
            _open_shutters(course, course.ahead.color)


class Plate(Mechanic):
    truth: ClassVar = {
        "tiles": {"plate": {"walkable": True}},
        "rules": [
            {"on": "enter", "tile": "plate", "every": "closed door", "turns_into": "open door"},
            _BY_HAND,
        ],
    }

    def build(self, room: Room) -> None:
        room.put(Shutter(room.other_colour()), room.gap)
        room.put(Thing("plate", room.colour, walkable=True))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if moved and kind_of(course.under) == "plate":
            _open_shutters(course)


class Mat(Mechanic):
    """A plate that is one of MiniGrid's own floors."""

    truth: ClassVar = {
        "rules": [
            {"on": "enter", "tile": "yellow floor", "every": "closed door", "turns_into": "open door"},
            _BY_HAND,
        ],
    }

    def build(self, room: Room) -> None:
        room.put(Shutter(room.colour), room.gap)
        room.put(Floor("yellow"))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if moved and kind_of(course.under) == "floor" and course.under.color == "yellow":
            _open_shutters(course)


class Tool(Mechanic):
    truth: ClassVar = {
        "tiles": {"pickaxe": {"portable": True}},
        "rules": [{"on": "toggle", "tile": "rock", "holding": "pickaxe", "becomes": "empty"}],
    }

    def build(self, room: Room) -> None:
        room.put(Thing("rock", room.colour), room.gap)
        room.put(Thing("pickaxe", room.other_colour(), portable=True))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if action == TOGGLE and kind_of(course.ahead) == "rock" and kind_of(course.carrying) == "pickaxe":
            course.grid.set(*course.cell_ahead(), None)


class Pebble(Mechanic):
    truth: ClassVar = {"tiles": {"pebble": {"portable": True}}}

    def build(self, room: Room) -> None:
        room.put(Thing("pebble", room.colour, portable=True), room.gap)


class Crate(Mechanic):
    truth: ClassVar = {"rules": [{"on": "bump", "tile": "crate", "pushes": True}]}

    def build(self, room: Room) -> None:
        room.put(Thing("crate", room.colour), room.gap)

    def before(self, course: Course, action: int) -> int:
        if (
            action == FORWARD
            and kind_of(course.ahead) == "crate"
            and course.grid.get(*course.cell_ahead(2)) is None
        ):
            course.grid.set(*course.cell_ahead(2), course.ahead)
            course.grid.set(*course.cell_ahead(), None)
        return action


class Crack(Mechanic):
    truth: ClassVar = {"rules": [{"on": "bump", "tile": "crack", "becomes": "empty"}]}

    def build(self, room: Room) -> None:
        room.put(Thing("crack", room.colour), room.gap)

    def before(self, course: Course, action: int) -> int:
        if action == FORWARD and kind_of(course.ahead) == "crack":
            course.grid.set(*course.cell_ahead(), None)
            return DONE
        return action


class Recipe(Mechanic):
    """Ore and a mould, side by side, make a key of their colour."""

    truth: ClassVar = {
        "tiles": {"ore": {"portable": True}, "mould": {"portable": True}},
        "rules": [
            {"on": "meet", "tile": "ore", "beside": "mould", "becomes": "empty", "beside_becomes": "same key"}
        ],
    }

    def build(self, room: Room) -> None:
        room.put(Door(room.colour, is_locked=True), room.gap)
        for kind in ("ore", "mould"):
            room.put(Thing(kind, room.colour, portable=True))

    def after(self, course: Course, action: int, moved: bool) -> None:
        (x, y), dropped = course.cell_ahead(), course.ahead
        for cell in (
            ((x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1))
            if action == DROP and kind_of(dropped) in ("ore", "mould")
            else ()
        ):
            if {kind_of(dropped), kind_of(course.grid.get(*cell))} == {"ore", "mould"}:
                course.grid.set(x, y, None)
                course.grid.set(*cell, Key(dropped.color))


class Token(Mechanic):
    """Walking on a token puts a key in the hand."""

    truth: ClassVar = {
        "tiles": {"token": {"walkable": True}},
        "rules": [{"on": "enter", "tile": "token", "becomes": "empty", "hand": "same key"}],
    }

    def build(self, room: Room) -> None:
        room.put(Door(room.colour, is_locked=True), room.gap)
        room.put(Thing("token", room.colour, walkable=True))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.under) == "token":
            course.carrying = Key(course.under.color)
            course.grid.set(*course.here, None)


class OneUseKey(Mechanic):
    truth: ClassVar = {
        "rules": [
            {
                "on": "toggle",
                "tile": "locked door",
                "holding": "same key",
                "becomes": "open door",
                "hand": "nothing",
            }
        ]
    }

    def build(self, room: Room) -> None:
        room.put(Door(room.colour, is_locked=True), room.gap)
        room.put(Key(room.colour))

    def before(self, course: Course, action: int) -> int:
        self._lock = course.ahead if getattr(course.ahead, "is_locked", False) else None
        return action

    def after(self, course: Course, action: int, moved: bool) -> None:
        if self._lock and not self._lock.is_locked:
            course.carrying = None


class Toll(Mechanic):
    """A lock that takes two coins, which are collected by walking on them."""

    truth: ClassVar = {
        "tiles": {"coin": {"walkable": True}},
        "rules": [
            {"on": "enter", "tile": "coin", "becomes": "empty", "adds": 1},
            {"on": "toggle", "tile": "locked door", "count": 2, "becomes": "open door", "adds": -2},
        ],
    }

    def build(self, room: Room) -> None:
        self._purse = 0
        room.put(Door(room.colour, is_locked=True), room.gap)
        for _ in range(2):
            room.put(Thing("coin", "yellow", walkable=True))

    def before(self, course: Course, action: int) -> int:
        if action == TOGGLE and getattr(course.ahead, "is_locked", False) and self._purse >= 2:
            course.ahead.is_locked, self._purse = False, self._purse - 2
        return action

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.under) == "coin":
            self._purse += 1
            course.grid.set(*course.here, None)


BARRIERS = (Curtain, Lever, Plate, Mat, Tool, Pebble, Crate, Crack, Recipe, Token, OneUseKey, Toll)
