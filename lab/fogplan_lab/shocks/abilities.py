"""Changes in what the agent itself can do, after NovGrid's novelties."""

from typing import Any

from fogplan.rewards import RewardHistory
from fogplan_core.world.actions import FORWARD, PICKUP, TOGGLE
from fogplan_lab.shocks.base import Env, Shock
from fogplan_lab.shocks.motion import LongStride
from fogplan_lab.truth import Cell, Physics, cell_of


class HarmlessLava(Shock):
    """Lava is walked over like a floor."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def begin(self) -> None:
        self._rewards = RewardHistory()

    def step(self, action: Any) -> Any:
        seen, reward, terminated, truncated, info = super().step(action)
        ground = self.world.grid.get(*self.world.agent_pos)
        # A mission may be met from a lava tile, and that ending stands.
        is_paid = self._rewards.bonus(float(reward)) > 0
        spared = bool(terminated and not is_paid and ground and ground.type == "lava")
        self._rewards.add(float(reward))
        return (
            seen,
            reward,
            terminated and not spared,
            truncated,
            info | {"shocked": info["shocked"] or spared},
        )

    def record_changes(self, physics: Physics) -> None:
        physics.lava_kills = False


class LongReach(Shock):
    """A pickup or a toggle passes over empty cells, to a thing up to `cells` away."""

    def __init__(self, env: Env, cells: int = 2) -> None:
        super().__init__(env, cells=cells)
        self._cells = cells
        self._stood: Cell | None = None

    def before(self, action: int) -> int:
        stood = cell_of(self.world.agent_pos)
        if action in (PICKUP, TOGGLE):
            for _ in range(self._cells - 1):
                if self.ahead is None:
                    self.world.agent_pos, self._stood = self.front, stood
        self.struck = bool(self._stood and self.ahead and self.ahead.type != "wall")
        return action

    def after(self) -> None:
        if self._stood:
            self.world.agent_pos, self._stood = self._stood, None


class Burdened(LongStride):
    """With an empty hand a step covers `cells` cells. With a full one it takes that many tries in a row."""

    def begin(self) -> None:
        self._tries = 0

    def before(self, action: int) -> int:
        is_slow = action == FORWARD and self.world.carrying is not None
        self._tries = (self._tries + 1) % self._cells if is_slow else 0
        if not is_slow:
            return super().before(action)
        return self.nothing() if self._tries else action


class RepeatedActions(Shock):
    """A pickup or a toggle works only when it is made `times` times in a row."""

    def __init__(self, env: Env, times: int = 2) -> None:
        super().__init__(env, times=times)
        self._times = times

    def begin(self) -> None:
        self._last, self._run = FORWARD, 0

    def before(self, action: int) -> int:
        self._last, self._run = action, (self._run * (action == self._last) + 1) % self._times
        return self.nothing() if action in (PICKUP, TOGGLE) and self._run else action
