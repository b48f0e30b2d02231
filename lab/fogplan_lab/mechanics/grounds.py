"""Ground that carries, hinders or kills."""

from typing import ClassVar

from minigrid.core.world_object import Floor, Lava, Wall

from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_lab.mechanics.course import Cell, Course, Mechanic, Room, Thing, kind_of


def _column(room: Room) -> list[Cell]:
    """Down the middle of the room, in a random order."""
    cells = [(room.left + 2, y) for y in range(1, room.course.height - 1)]
    room.dice.shuffle(cells)
    return cells


class Grass(Mechanic):
    truth: ClassVar = {"tiles": {"grass": {"walkable": True}}}

    def build(self, room: Room) -> None:
        for cell in _column(room):
            room.put(Thing("grass", room.colour, walkable=True), cell)


class Ice(Mechanic):
    truth: ClassVar = {
        "tiles": {"ice": {"walkable": True}},
        "rules": [{"on": "enter", "tile": "ice", "slides": True}],
    }

    def build(self, room: Room) -> None:
        for x, y in _column(room):
            for cell in ((x, y), (x + room.dice.choice((-1, 0, 1)), y)):
                room.put(Thing("ice", room.colour, walkable=True), cell)

    def after(self, course: Course, action: int, moved: bool) -> None:
        while moved and kind_of(course.under) == "ice" and course.is_free(course.cell_ahead()):
            course.agent_pos = course.cell_ahead()


class Belt(Mechanic):
    truth: ClassVar = {
        "tiles": {"belt": {"walkable": True}},
        "rules": [{"on": "enter", "tile": "belt", "carries": "south"}],
    }

    def build(self, room: Room) -> None:
        for cell in _column(room):
            room.put(Thing("belt", room.colour, walkable=True), cell)

    def after(self, course: Course, action: int, moved: bool) -> None:
        while (
            moved
            and kind_of(course.under) == "belt"
            and course.is_free(south := (course.here[0], course.here[1] + 1))
        ):
            course.agent_pos = south


class Teleporter(Mechanic):
    truth: ClassVar = {
        "tiles": {"pad": {"walkable": True}},
        "rules": [{"on": "enter", "tile": "pad", "lands_on": "same pad"}],
    }

    def build(self, room: Room) -> None:
        room.put(Wall(), room.gap)
        beyond = room.right + 2, room.dice.choice((1, room.course.height - 2))
        pads = [room.put(Thing("pad", room.colour, walkable=True), cell) for cell in (None, beyond)]
        self._twins = dict(zip(pads, pads[::-1], strict=True))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if moved:
            course.agent_pos = self._twins.get(course.here, course.here)


class Spikes(Mechanic):
    """One cell of the column is grass."""

    truth: ClassVar = {"tiles": {"spikes": {"deadly": True}, "grass": {"walkable": True}}}

    def build(self, room: Room) -> None:
        for index, cell in enumerate(_column(room)):
            room.put(Thing("spikes" if index else "grass", room.colour, walkable=True), cell)

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.under) == "spikes":
            course.ending = "lost"


class HotFloor(Mechanic):
    truth: ClassVar = {"tiles": {"red floor": {"deadly": True}}}

    def build(self, room: Room) -> None:
        for index, cell in enumerate(_column(room)):
            room.put(Floor("red" if index else room.dice.choice(("blue", "green"))), cell)

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.under) == "floor" and course.under.color == "red":
            course.ending = "lost"


class Mirror(Mechanic):
    truth: ClassVar = {"rules": [{"on": "turn", "tile": "purple floor", "mirrors": True}]}

    def build(self, room: Room) -> None:
        for _, y in _column(room):
            room.put(Floor("purple"), (room.right, y))

    def before(self, course: Course, action: int) -> int:
        mirrored = kind_of(course.under) == "floor" and course.under.color == "purple"
        return action ^ 1 if mirrored and action in (LEFT, RIGHT) else action


class Scree(Mechanic):
    """It may slide the agent north, which beside lava is fatal."""

    truth: ClassVar = {"tiles": {"scree": {"drifts": "north"}}}

    def build(self, room: Room) -> None:
        for x in range(room.left + 2, room.right):
            room.put(Lava(), (x, 1))
            room.put(Thing("scree", room.colour, walkable=True), (x, 2))

    def before(self, course: Course, action: int) -> int:
        if kind_of(course.under) == "scree" and course.dice.random() < 0.3:
            course.agent_dir = 3
            return FORWARD
        return action


class Slime(Mechanic):
    """It wanders about its room."""

    truth: ClassVar = {"tiles": {"slime": {"moves": True}}}

    def build(self, room: Room) -> None:
        self._room, self._at = room, room.put(Thing("slime", room.colour))

    def after(self, course: Course, action: int, moved: bool) -> None:
        dx, dy = course.dice.choice(((1, 0), (0, 1), (-1, 0), (0, -1)))
        to = self._at[0] + dx, self._at[1] + dy
        if self._room.left <= to[0] < self._room.right and course.grid.get(*to) is None and to != course.here:
            course.grid.set(*to, course.grid.get(*self._at))
            course.grid.set(*self._at, None)
            self._at = to


GROUNDS = (Grass, Ice, Belt, Teleporter, Spikes, HotFloor, Mirror, Scree, Slime)
