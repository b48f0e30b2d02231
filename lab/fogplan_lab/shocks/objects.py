"""Objects that misbehave."""

from typing import Any

from fogplan_core.world.actions import PICKUP
from fogplan_lab.shocks.base import Env, Shock
from fogplan_lab.truth import Cell, Physics, cell_of, things_in


class HeavyObject(Shock):
    """The first `objects` objects that the agent would have lifted never move."""

    def __init__(self, env: Env, objects: int = 1) -> None:
        super().__init__(env, objects=objects)
        self._objects = objects

    def begin(self) -> None:
        self._stuck: list[Any] = []

    def before(self, action: int) -> int:
        thing = self.ahead
        if action != PICKUP or self.world.carrying or not (thing and thing.can_pickup()):
            return action
        if thing not in self._stuck and len(self._stuck) < self._objects:
            self._stuck.append(thing)
        return self.nothing() if thing in self._stuck else action

    def record_changes(self, physics: Physics) -> None:
        physics.stuck += self._stuck


class MovingTarget(Shock):
    """A goal square or object that has been seen moves once it is out of sight, `moves` times at most each.

    It goes to a cell out of sight that it could have been carried to.
    """

    def __init__(self, env: Env, moves: int = 1) -> None:
        super().__init__(env, moves=moves)
        self._moves = moves

    def begin(self) -> None:
        self._seen: set[Any] = set()
        self._moved: list[Any] = []
        self.after()

    def after(self) -> None:
        _, visible = self.world.gen_obs_grid()

        def in_sight(cell: Cell) -> bool:
            place = self.world.relative_coords(*cell)
            return place is not None and bool(visible[place])

        for cell, thing in things_in(self.world).items():
            if not (thing.type == "goal" or thing.can_pickup()) or self._moved.count(thing) == self._moves:
                continue
            if in_sight(cell):
                self._seen.add(thing)
            elif thing in self._seen and (hidden := [to for to in self.free_cells(cell) if not in_sight(to)]):
                self._move(thing, cell, self.choose(hidden))

    def _move(self, thing: Any, source: Cell, target: Cell) -> None:
        self.world.grid.set(*source, None)
        self.world.put_obj(thing, *target)
        self._seen.remove(thing)
        self._moved.append(thing)
        self.struck = True
        # Levels keep their own note of where the mission's objects are.
        if hasattr(self.world, "update_objs_poss"):
            self.world.update_objs_poss()
        if cell_of(getattr(self.world, "target_pos", target)) == source:
            self.world.target_pos = target

    def record_changes(self, physics: Physics) -> None:
        physics.irregular_moves = True
