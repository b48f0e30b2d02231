"""Goals that the mission's text does not give, and other ways to act."""

from typing import ClassVar

from minigrid.core.world_object import Ball, Door, Key

from fogplan_core.world.actions import DONE, FORWARD, PRIMITIVE_NAMES
from fogplan_lab.mechanics.course import Course, Mechanic, Room, Thing, kind_of


class Gem(Mechanic):
    mission, has_goal_square = "grand mission", False
    truth: ClassVar = {"goal": "pick up the gem", "tiles": {"gem": {"portable": True}}}

    def build(self, room: Room) -> None:
        room.put(Ball(room.colour))
        room.course.rooms[-1].put(
            Thing("gem", room.other_colour(), portable=True), (room.course.width - 2, room.gap[1])
        )

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.carrying) == "gem":
            course.ending = "won"


class Harvest(Mechanic):
    mission, has_goal_square = "grand mission", False
    truth: ClassVar = {
        "goal": "collect all the coins",
        "tiles": {"coin": {"walkable": True}},
        "rules": [{"on": "enter", "tile": "coin", "becomes": "empty"}],
    }

    def build(self, room: Room) -> None:
        for _ in range(3):
            room.put(Thing("coin", room.other_colour(), walkable=True))
        room.put(Thing("coin", room.colour, walkable=True), (room.course.width - 2, room.gap[1]))

    def after(self, course: Course, action: int, moved: bool) -> None:
        if kind_of(course.under) == "coin":
            course.grid.set(*course.here, None)
            course.ending = "" if course.all_of("coin") else "won"


class Renumbered(Mechanic):
    order: tuple[int, ...] = (5, 2, 6, 0, 3, 1, 4)
    truth: ClassVar = {"actions": [PRIMITIVE_NAMES[each] for each in order]}

    def build(self, room: Room) -> None:
        room.put(Door(room.colour, is_locked=True), room.gap)
        room.put(Key(room.colour))

    def before(self, course: Course, action: int) -> int:
        return self.order[action]


class Abridged(Renumbered):
    """Five actions, in an order in which the usual names leave `toggle` out."""

    order = (2, 5, 1, 3, 0)
    truth: ClassVar = {"actions": [PRIMITIVE_NAMES[each] for each in order]}


class Compass(Mechanic):
    truth: ClassVar = {"actions": ["east", "south", "west", "north", "pickup", "toggle", "done"]}

    def build(self, room: Room) -> None:
        room.put(Door(room.colour), room.gap)

    def before(self, course: Course, action: int) -> int:
        if action < 4:
            course.agent_dir = action
        return (FORWARD, FORWARD, FORWARD, FORWARD, 3, 5, DONE)[action]


TASKS = (Gem, Harvest, Renumbered, Abridged, Compass)
