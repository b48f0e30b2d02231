"""How an episode of either game ends."""

from typing import Any

import gymnasium as gym


class Game(gym.Env[Any, Any]):
    """A game whose `info` has its `achievements`, and at the end `is_success` if all are unlocked.

    The score cannot change after that, so the episode is then truncated, unless `play_on` is set.
    """

    preset: str  # the world that describes it

    def __init__(self, max_steps: int = 10_000, play_on: bool = False) -> None:
        if not 0 < max_steps <= 10_000:
            raise ValueError("max_steps is from 1 to 10000")
        self._max_steps, self._play_on = max_steps, play_on
        self.action_space = gym.spaces.Discrete(17)

    def begin(self, seed: int) -> Any:
        """Generate a world, and return the first observation."""
        raise NotImplementedError

    def advance(self, action: int) -> tuple[Any, float, bool, dict[str, bool]]:
        """Returns the observation, the reward, whether the player is dead, and the achievements."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._steps = 0
        return self.begin(int(self.np_random.integers(1 << 31))), {}

    def step(self, action: Any) -> Any:
        observation, reward, is_dead, achievements = self.advance(int(action))
        self._steps += 1
        has_all = all(achievements.values())
        is_cut = not is_dead and (self._steps >= self._max_steps or (has_all and not self._play_on))
        verdict = {"is_success": has_all} if is_dead or is_cut else {}
        return observation, reward, is_dead, is_cut, {"achievements": achievements, **verdict}
