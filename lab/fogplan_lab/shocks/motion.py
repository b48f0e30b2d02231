"""Moves that go wrong."""

from fogplan_core.world.actions import DROP, FORWARD, LEFT, RIGHT
from fogplan_lab.shocks.base import Env, Shock
from fogplan_lab.truth import Cell, Physics, cell_of, physics_of, within_reach


class InvisibleWall(Shock):
    """Up to `walls` cells look empty but are solid.

    A cell becomes one with `chance` when the agent first tries it, unless that would cut another off.
    """

    def __init__(self, env: Env, walls: int = 2, chance: float = 0.5) -> None:
        super().__init__(env, walls=walls, chance=chance)
        self._most, self._chance = walls, chance

    def begin(self) -> None:
        self._walls: set[Cell] = set()
        self._tried = {cell_of(self.world.agent_pos)}

    def before(self, action: int) -> int:
        if action not in (FORWARD, DROP):
            return action
        is_new = self.ahead is None and self.front not in self._tried
        self._tried.add(self.front)
        may_rise = is_new and action == FORWARD and len(self._walls) < self._most
        if may_rise and self.random.random() < self._chance and not self._cuts_off(self.front):
            self._walls.add(self.front)
        return self.nothing() if self.front in self._walls else action

    def _cuts_off(self, cell: Cell) -> bool:
        physics = physics_of(self)
        faced, _ = within_reach(self.world, physics)
        physics.blocked.add(cell)
        lost = faced - within_reach(self.world, physics)[0]
        return any(getattr(self.world.grid.get(*each), "type", "") not in ("wall", "lava") for each in lost)

    def record_changes(self, physics: Physics) -> None:
        physics.blocked |= self._walls
        physics.irregular_moves = True


class LongStride(Shock):
    """A step forward covers `cells` cells, or as many as are free. It stops on a goal square or lava."""

    def __init__(self, env: Env, cells: int = 2) -> None:
        super().__init__(env, cells=cells)
        self._cells = cells

    def before(self, action: int) -> int:
        if action == FORWARD:
            for _ in range(self._cells - 1):
                if self.ahead and (not self.ahead.can_overlap() or self.ahead.type in ("goal", "lava")):
                    break
                beyond = self.world.grid.get(*(self.world.front_pos + self.world.dir_vec))
                if beyond and not beyond.can_overlap():
                    break
                self.world.agent_pos, self.struck = self.front, True
        return action

    def record_changes(self, physics: Physics) -> None:
        physics.irregular_moves |= physics.stride > 1
        physics.stride = self._cells


class ExchangedTurns(Shock):
    """Left turns right, and right turns left."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def before(self, action: int) -> int:
        self.struck = action in (LEFT, RIGHT)
        return LEFT + RIGHT - action if self.struck else action


class Slippery(Shock):
    """As MiniGrid's StochasticActionWrapper: with `chance`, a random action runs instead."""

    def __init__(self, env: Env, chance: float = 0.1) -> None:
        super().__init__(env, chance=chance)
        self._chance = chance

    def before(self, action: int) -> int:
        # That wrapper draws from the level's generator, and up to minigrid 3.0 from an unseeded one.
        holds = self.random.random() < 1 - self._chance
        slipped = action if holds else int(self.random.integers(self.world.action_space.n))
        self.struck = slipped != action
        return slipped

    def record_changes(self, physics: Physics) -> None:
        physics.irregular_moves = True


class DroppedActions(Shock):
    """With `chance`, an action does nothing."""

    def __init__(self, env: Env, chance: float = 0.1) -> None:
        super().__init__(env, chance=chance)
        self._chance = chance

    def before(self, action: int) -> int:
        return self.nothing() if self.random.random() < self._chance else action

    def record_changes(self, physics: Physics) -> None:
        physics.irregular_moves = True


class Displaced(Shock):
    """After a step, with `chance` and `times` times at most, the agent is put on a cell it could walk to."""

    def __init__(self, env: Env, times: int = 1, chance: float = 0.2) -> None:
        super().__init__(env, times=times, chance=chance)
        self._times, self._chance = times, chance

    def begin(self) -> None:
        self._left = self._times

    def after(self) -> None:
        if self._left and self.random.random() < self._chance:
            free = self.free_cells(cell_of(self.world.agent_pos))
            if free:
                self.world.agent_pos, self.struck = self.choose(free), True
                self._left -= 1

    def record_changes(self, physics: Physics) -> None:
        physics.irregular_moves = True
