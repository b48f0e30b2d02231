"""Worlds of a user's own, which between them use every part of the wire."""

import gymnasium
import numpy as np
from minigrid.core.world_object import WorldObj

from fogplan import World, action_array
from fogplan_lab.worlds import from_picture

PICTURE = "######### #>.k.S..# #l..b#.G# #k...#..# #########"
# The last of 32 numbers toggles.
ACTIONS = ["nothing"] * 25 + ["north", "pickup", "forward", "drop", "right", "left", "toggle"]
DESCRIBED = World(
    types={"lever": 11},
    colours={"orange": 6},
    rules=[{"on": "toggle", "tile": "orange lever", "every": "locked door", "turns_into": "open door"}],
)
RENUMBERED = World.of(
    DESCRIBED.declared._replace(
        actions=tuple(ACTIONS),
        encoding=DESCRIBED.parts.encoding._replace(channels=("other", "state", "type", "colour")),
    )
)
MISSIONS = (
    "toggle the orange lever, then get to the goal without picking up a key",
    "pick up all the keys",
    "put the nearest key next to the ball or go through the door",
)


class Lever(WorldObj):
    def __init__(self, door):
        super().__init__("ball", "red")
        self._door = door

    def encode(self):
        return 11, 6, 0

    def toggle(self, env, position):
        self._door.is_open, self._door.is_locked = True, False
        return True


class WithLever(gymnasium.Wrapper):
    """No key fits the door, which only the lever opens."""

    def __init__(self):
        legend = {"k": "blue key", "b": "green ball", "l": "red ball", "S": "locked red door"}
        super().__init__(from_picture(PICTURE, legend=legend))

    def reset(self, **settings):
        self.env.reset(**settings)
        level = self.unwrapped

        level.put_obj(Lever(level.grid.get(5, 1)), 1, 2)
        return level.gen_obs(), {}


class Renumbered(gymnasium.Wrapper):
    """The same level, with the actions and channels of RENUMBERED."""

    def __init__(self):
        super().__init__(WithLever())

    def reset(self, **settings):
        obs, info = self.env.reset(**settings)
        return self._laid_out(obs), info

    def step(self, action):
        name, level = ACTIONS[action], self.unwrapped
        if name == "north":
            name, level.agent_dir = "forward", 3
        obs, *rest = self.env.step(getattr(level.actions, name, level.actions.done))
        return self._laid_out(obs), *rest

    def _laid_out(self, obs):
        return obs | {"image": np.dstack([obs["image"][..., :1] * 7, obs["image"][..., [2, 0, 1]]])}


def episodes(agent, env, count, most_steps=150):
    """Each one's decisions and last reward. The agent is told every outcome, and keeps what it learns."""
    played = []
    for seed in range(count):
        agent.reset(keep_rules=True)
        (obs, _), decisions, reward, over = env.reset(seed=seed), [], None, False
        while not over and len(decisions) < most_steps:
            decisions.append(agent.act(obs, reward=reward))
            obs, reward, terminated, truncated, _ = env.step(action_array(decisions[-1:]).item())
            over = terminated or truncated
        agent.end_episode(obs, reward, terminated)
        played.append((decisions, reward))
    return played
