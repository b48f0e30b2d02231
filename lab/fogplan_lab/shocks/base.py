"""What every shock shares."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import LEFT
from fogplan_lab.truth import Cell, Physics, cell_of, neighbours

Env: TypeAlias = gym.Env[Any, Any]


class Shock(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A change of rules. `info["shocked"]` is true on each step where it made a difference.

    The hooks run inside the environment's own reset and step, before it makes its observation, so
    rewards, BabyAI's verifier and inner observation wrappers all see the shocked world.
    """

    def __init__(self, env: Env, **arguments: float) -> None:
        for name, value in arguments.items():
            if name == "chance" and not (isinstance(value, int | float) and 0 <= value <= 1):
                raise InvalidInput("shock", f"chance is {value!r}, but must be from 0 to 1")
            if name != "chance" and not (isinstance(value, int) and value >= 1):
                raise InvalidInput("shock", f"{name} is {value!r}, but must be a whole number from 1")
        gym.utils.RecordConstructorArgs.__init__(self, **arguments)  # type: ignore[arg-type]
        gym.Wrapper.__init__(self, env)
        self.world: Any = env.unwrapped
        self.random = np.random.default_rng()
        self.struck = False

    def begin(self) -> None:
        """Start an episode; the grid is laid out."""

    def before(self, action: int) -> int:
        """The action to run in place of `action`."""
        return action

    def after(self) -> None:
        """Change the world once the action has run."""

    def record_changes(self, physics: Physics) -> None:
        """Record how this shock has changed the rules, for the proof that an episode is unsolvable."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if seed is not None:
            self.random = np.random.default_rng([seed, zlib.crc32(type(self).__name__.encode())])
        with self._ahead_of_observation(self.begin):
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        self.struck = False
        action = self.before(int(action))
        with self._ahead_of_observation(self.after):
            *outcome, info = self.env.step(action)
        return *outcome, {**info, "shocked": self.struck or info.get("shocked", False)}

    @contextmanager
    def _ahead_of_observation(self, hook: Callable[[], None]) -> Iterator[None]:
        observe, is_patched = self.world.gen_obs, "gen_obs" in vars(self.world)
        pending = [hook]

        def hook_then_observe() -> Any:
            if pending:
                pending.pop()()
            return observe()

        self.world.gen_obs = hook_then_observe
        try:
            yield
        finally:
            if is_patched:
                self.world.gen_obs = observe
            else:
                del self.world.gen_obs

    def nothing(self) -> int:
        """An action with no effect. `done` ends some levels, so this is a turn that was undone beforehand."""
        self.struck = True
        self.world.agent_dir = (self.world.agent_dir + 1) % 4
        return LEFT

    @property
    def front(self) -> Cell:
        return cell_of(self.world.front_pos)

    @property
    def ahead(self) -> Any:
        return self.world.grid.get(*self.front)

    def free_cells(self, start: Cell) -> list[Cell]:
        """The empty cells that can be walked to from `start` as things stand, without the agent's own."""
        region, waiting = {start}, [start]
        while waiting:
            for cell in neighbours(waiting.pop()):
                thing = self.world.grid.get(*cell)
                if cell not in region and (thing is None or (thing.type == "door" and thing.is_open)):
                    region.add(cell)
                    waiting.append(cell)
        region.discard(cell_of(self.world.agent_pos))
        return sorted(cell for cell in region if self.world.grid.get(*cell) is None)

    def choose(self, options: list[Any]) -> Any:
        return options[self.random.integers(len(options))]
